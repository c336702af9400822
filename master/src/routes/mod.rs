//! Puppet's HTTP API. A handler reads its request, hands the work to another thread, and writes the answer.

mod authority;
mod body;
mod catalogs;
mod configurations;
mod deployments;
mod failure;
mod files;
mod fleet;
mod gate;
mod nodes;
mod parameters;
mod puppet3;
pub mod puppetdb;
mod report_body;
mod runs;
mod site;

use std::sync::Arc;

use axum::routing::{delete, get, post, put};
use axum::{Router, middleware};

pub use gate::Peer;
pub use puppet3::translate;

use crate::client::Client;
use crate::{Master, refusal};
use failure::Failure;

type Shared = axum::extract::State<Arc<Master>>;
type Answer<T = axum::response::Response> = Result<T, Failure>;

pub fn router(master: &Arc<Master>) -> Router {
    let mut router = Router::new()
        .route("/puppet/v3/catalog/{name}", get(catalogs::v3).post(catalogs::v3))
        .route("/puppet/v4/catalog", post(catalogs::v4))
        .route("/puppet/v3/node/{name}", get(nodes::classification))
        .route("/puppet/v3/facts/{name}", get(nodes::facts).put(nodes::save_facts))
        .route("/puppet/v3/report/{name}", put(nodes::save_report))
        .route("/puppet/v3/file_metadata/{*path}", get(files::metadata).post(files::metadata))
        .route("/puppet/v3/file_metadatas/{*path}", get(files::listing).post(files::listing))
        .route("/puppet/v3/file_content/{*path}", get(files::content).post(files::content))
        .route("/puppet/v3/file_bucket_file/{*key}", get(files::restore).put(files::back_up))
        .route("/puppet/v3/environments", get(site::environments))
        .route("/puppet/v3/environment_classes", get(site::classes))
        .route("/puppet/v3/environment_modules", get(site::modules))
        .route("/puppet/v3/status/{ignored}", get(site::is_alive))
        .route("/kukla/v1/configurations/{name}/{*file}", get(configurations::part))
        .route("/puppet-admin-api/v1/environment-cache", delete(site::flush))
        .route("/puppet-admin-api/v1/jruby-pool", delete(site::flush))
        .route("/status/v1/simple", get(site::simple_status))
        .route("/status/v1/simple/{service}", get(site::simple_status))
        .route("/status/v1/services", get(site::services))
        .route("/status/v1/services/{service}", get(site::service))
        .route("/metrics", get(site::metrics))
        .merge(deployments::router())
        .merge(fleet::router())
        .merge(runs::router())
        .merge(puppetdb::router(master));
    if let Some(authority) = &master.authority {
        router = router.nest("/puppet-ca/v1", authority::router(master, authority));
    }
    router
        .fallback(async || Failure::from(refusal!(NOT_FOUND, "this master has no such route")))
        .layer(middleware::from_fn_with_state(master.clone(), gate::guard))
        .with_state(master.clone())
}

impl Master {
    /// Runs a job that may read facts, or run Puppet code or the classifier. It is stopped if its client leaves.
    async fn compiling<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<T> {
        let master = self.clone();
        let _presence = Client::current().presence();
        Ok(self.compiles.run(move || job(&master)).await?)
    }

    /// Runs a job on files or the database.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<T> {
        let master = self.clone();
        Ok(crate::queue::blocking(move || job(&master)).await?)
    }
}
