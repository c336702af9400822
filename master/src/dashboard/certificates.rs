//! The certificate requests that wait to be signed.

use anyhow::Result;
use maud::{Markup, html};

use super::Visit;
use super::page::{Page, ROWS, shown};
use crate::ca::Status;
use crate::refuse;

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Some(authority) = &visit.master.authority else {
        refuse!(NOT_FOUND, "The CA is off on this master. Requests wait on the one that is the CA.");
    };
    let requests = authority.some_waiting(visit.view.offset(), ROWS)?;
    let headings = ["Name", "SHA-256 fingerprint", "Also asks for"];
    let table =
        visit.view.table(&headings, requests.iter().map(row), authority.count_waiting()?, "No request is waiting.");
    let content = html! {
        h1 { "Waiting certificates" }
        p.summary { span { "Compare a fingerprint with the one that the node shows, then run " code { "kukla ca sign NAME" } "." } }
        section.panel { (table) }
    };
    Ok(Page::new("Waiting certificates", content))
}

fn row(request: &Status) -> Markup {
    html! {
        tr {
            th scope="row" { (shown(&request.name)) }
            td { code { (request.fingerprint) } }
            td {
                @for name in &request.subject_alt_names { div { code { (shown(name)) } } }
                @for (name, value) in &request.authorization_extensions { div { code { (shown(name)) " = " (shown(value)) } } }
            }
        }
    }
}
