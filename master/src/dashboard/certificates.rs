//! The requests that wait to be signed, and the certificates with their expiry.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::Visit;
use super::page::{Page, Section};
use super::pieces::{badge, number, shown};
use super::view::Table;
use crate::ca::{Holder, Status};
use crate::refuse;

const SOON: SignedDuration = SignedDuration::from_hours(30 * 24);

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, view, .. } = visit;
    let Some(authority) = &master.authority else {
        refuse!(NOT_FOUND, "The CA is off on this master. Certificates are on the one that is the CA.");
    };
    let of_requests = Table {
        class: "requests",
        headings: &["Name", "SHA-256 fingerprint", "Asks for"],
        if_none: "No request is waiting.",
        ..Table::PLAIN
    };
    let waiting = authority.count_waiting()?;
    let range = of_requests.range(view, waiting);
    let requests = authority.some_waiting(range.start, range.len())?;

    let finder = view.finder()?;
    let mut holders = authority.holders()?;
    holders.retain(|holder| finder.is_match(&holder.name));
    match view.sort().0 {
        "name" => view.order(&mut holders, |holder| holder.name.clone()),
        "expires" => view.order(&mut holders, |holder| holder.not_after),
        _ => holders.sort_by_key(|holder| holder.is_revoked),
    }
    let of_signed = Table {
        class: "signed",
        headings: &["Name", "State", "Expires", "Also has"],
        sortable: &["Name", "Expires"],
        pager: "signed_page",
        if_none: "No certificate matches.",
    };
    let signed = |holder: &Holder| Ok(signed_row(visit, holder, authority.status(&holder.name)?.as_ref()));
    let signed: Vec<_> = holders[of_signed.range(view, holders.len())].iter().map(signed).collect::<Result<_>>()?;
    let own = authority.certificate();
    let content = html! {
        div.title { h1 { "Certificates" } }
        dl.summary {
            div { dt { "Authority" } dd { (shown(&own.subject.name)) } }
            div { dt { "Expires" } dd { (expiry(visit, own.not_after)) } }
        }
        section.panel {
            div.heading {
                h2 { "Waiting " span.quiet { (number(waiting)) } }
                @if waiting > 0 { span.quiet { "Compare the fingerprint with the node's, then run " code { "kukla ca sign NAME" } } }
            }
            (of_requests.with_rows(view, requests.iter().map(request_row), waiting))
        }
        section.panel {
            div.heading { h2 { "Signed " span.quiet { (number(holders.len())) } } (view.search_box("Name")) }
            (of_signed.with_rows(view, signed.into_iter(), holders.len()))
        }
    };
    Ok(Page::new(Section::Certificates, "Certificates", content))
}

fn request_row(request: &Status) -> Markup {
    html! {
        tr {
            th scope="row" { (shown(&request.name)) }
            td.wide { code.fingerprint { (request.fingerprint) } }
            td.wide { (claims(request)) }
        }
    }
}

fn signed_row(visit: &Visit<'_>, holder: &Holder, status: Option<&Status>) -> Markup {
    let state = match holder.not_after.duration_since(visit.now) {
        _ if holder.is_revoked => "revoked",
        left if left.is_negative() => "expired",
        left if left < SOON => "expiring",
        _ => "valid",
    };
    html! {
        tr {
            th scope="row" title=[status.map(|status| &status.fingerprint)] { (shown(&holder.name)) }
            td.state { (badge(state)) }
            td { (expiry(visit, holder.not_after)) }
            td.wide { @if let Some(status) = status { (claims(status)) } }
        }
    }
}

fn expiry(visit: &Visit<'_>, end: Timestamp) -> Markup {
    html! { time { (end.strftime("%F")) } " " span.quiet { (visit.ago(end)) } }
}

fn claims(status: &Status) -> Markup {
    html! { div.names { @for claim in status.claims() { code { (shown(&claim)) } } } }
}
