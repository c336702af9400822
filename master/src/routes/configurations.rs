//! Named configurations, as `kukla publish` left them in `publishdir`.

use std::fs::File;
use std::io::ErrorKind;

use anyhow::Context;
use axum::extract::{Path, State};
use kukla_model::publication;

use super::files::stream;
use super::gate::Caller;
use super::{Answer, Shared};
use crate::{ca, refusal, refuse};

/// A node that may not pull a name does not learn whether it is published.
pub async fn part(State(master): Shared, Path((name, file)): Path<(String, String)>, caller: Caller) -> Answer {
    master
        .blocking(move |master| {
            let node = &caller.require()?.subject;
            if !ca::may_pull(&master.database, node, &name)? {
                refuse!(FORBIDDEN, "{0} may not pull `{name}`; `kukla ca grant {0} --add {name}` allows it", node.name);
            }
            let folder = publication::folder(&master.config.settings.publishdir, &name);
            let path = folder.map_err(|error| refusal!(BAD_REQUEST, "{error}"))?.join(&file);
            if !publication::is_part(&file) {
                refuse!(BAD_REQUEST, "`{file}` is not part of a configuration");
            }
            match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    refuse!(NOT_FOUND, "`{name}` is not published here, or lacks its {file}")
                }
                file => stream(file.with_context(|| format!("could not read {}", path.display()))?),
            }
        })
        .await
}
