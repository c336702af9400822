//! An administrator's requests about deployments.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{MethodRouter, post};
use kukla_system::command::Command;

use super::body::{Encoding, JSON, SMALL, Upload};
use super::gate::Caller;
use super::{Answer, Shared};
use crate::deploy::{Abort, Begin, Offer, Operation, Pieces, ROUTE, Rollback, Status};
use crate::{Master, refuse};

pub fn router() -> Router<Arc<Master>> {
    let mut router = Router::new().route(&format!("{ROUTE}/check"), post(check));
    for (name, handler) in
        [of::<Offer>(), of::<Pieces>(), of::<Begin>(), of::<Status>(), of::<Abort>(), of::<Rollback>()]
    {
        router = router.route(&format!("{ROUTE}/{name}"), handler);
    }
    router
}

fn of<O: Operation>() -> (&'static str, MethodRouter<Arc<Master>>) {
    (O::NAME, post(perform::<O>))
}

async fn perform<O: Operation>(State(master): Shared, caller: Caller, request: Request) -> Answer {
    let by = caller.require()?.subject.name.clone();
    let encoding = Encoding::wanted(&master, request.headers());
    let upload = Upload::large(&master, request).await?;
    master.compiling(move |master| encoding.answer(JSON, &upload.json::<O>()?.perform(&master.store, &by)?)).await
}

/// In a process of its own, so that code which has never run cannot take the master down.
async fn check(State(master): Shared, request: Request) -> Answer {
    let encoding = Encoding::wanted(&master, request.headers());
    let upload = Upload::read(&master, request, SMALL).await?;
    master
        .compiling(move |master| {
            let output = Command { input: Some(upload.bytes()?), ..master.checker.clone() }.output()?;
            if output.code != 0 {
                let said = String::from_utf8_lossy(&output.stderr);
                refuse!(CONFLICT, "the check ended with {}: {}", output.code, said.trim());
            }
            encoding.send(JSON, output.stdout.into())
        })
        .await
}
