//! Who may look. A script sends the token with each request; a browser trades it for a session, which is in the
//! database, so that signing out ends it on every master.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use aws_lc_rs::{constant_time, hmac, rand};
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use kukla_system::disk;
use maud::html;

use super::{Dashboard, Shared, apology, page};
use crate::db::Database;
use crate::params;

const SESSION_SECONDS: i64 = 12 * 3600;
/// Long enough that guessing is hopeless, so attempts need no limit.
const MIN_LENGTH: usize = 20;

pub struct Token(String);

impl Token {
    pub fn read_or_create(path: &Path) -> Result<Self> {
        if let Some(text) = disk::read(path)? {
            let token = text.trim();
            ensure!(
                token.len() >= MIN_LENGTH,
                "the token in {} is shorter than {MIN_LENGTH} characters",
                path.display()
            );
            return Ok(Self(token.into()));
        }
        let token = random_text()?;
        disk::write(path, format!("{token}\n"), disk::PRIVATE)?;
        Ok(Self(token))
    }

    /// A new token makes new digests, and so ends every session.
    fn digest(&self, text: &str) -> String {
        hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.0.as_bytes()), text.as_bytes()))
    }

    /// A browser sends a host's cookies to all of its ports, so the name tells which master one is for.
    fn cookie_name(&self, headers: &HeaderMap) -> String {
        format!("kukla_session_{:.8}", self.digest(texts(headers, "host").next().unwrap_or_default()))
    }

    /// The digest of the request's session.
    fn session(&self, headers: &HeaderMap) -> Option<String> {
        let name = self.cookie_name(headers);
        let mut cookies = texts(headers, "cookie").flat_map(|line| line.split(';'));
        cookies.find_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('=')).map(|it| self.digest(it))
    }

    /// PuppetDB's clients have a header of their own.
    fn is_in(&self, headers: &HeaderMap) -> bool {
        let bearers = texts(headers, "authorization").filter_map(|line| line.strip_prefix("Bearer "));
        bearers.chain(texts(headers, "x-authentication")).any(|text| self.is(text))
    }

    fn is(&self, text: &str) -> bool {
        constant_time::verify_slices_are_equal(text.as_bytes(), self.0.as_bytes()).is_ok()
    }
}

fn texts<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
}

fn random_text() -> Result<String> {
    let mut bytes = [0; 24];
    rand::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

impl Dashboard {
    async fn with_database<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let master = self.master.clone();
        self.pages.run(move || job(&master.database)).await
    }

    fn redirect(&self, target: &str, headers: &HeaderMap, cookie: &str, seconds: i64) -> Response {
        let (name, secure) = (self.token.cookie_name(headers), if self.is_encrypted { "; Secure" } else { "" });
        let cookie = format!("{name}={cookie}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}");
        ([(header::SET_COOKIE, cookie)], Redirect::to(target)).into_response()
    }
}

pub async fn require(State(dashboard): Shared, request: Request, next: Next) -> Response {
    let is_admitted = match dashboard.token.session(request.headers()) {
        _ if dashboard.token.is_in(request.headers()) => Ok(true),
        Some(session) => dashboard.with_database(move |it| is_current(it, &session, Timestamp::now())).await,
        None => Ok(false),
    };
    match is_admitted {
        Ok(true) => next.run(request).await,
        Ok(false) => ask(request.uri().path_and_query().map_or("/", |target| target.as_str()), None),
        Err(error) => apology(&error),
    }
}

pub async fn sign_in(State(dashboard): Shared, headers: HeaderMap, form: Bytes) -> Response {
    let field = |name| form_urlencoded::parse(&form).find(|(key, _)| key == name).unwrap_or_default().1;
    let target = field("target");
    let target = if is_local(&target) { &target } else { "/" };
    if !dashboard.token.is(field("token").trim()) {
        return ask(target, Some("That is not the token."));
    }
    let begin = async || {
        let cookie = random_text()?;
        let session = dashboard.token.digest(&cookie);
        dashboard.with_database(move |database| begin_session(database, &session, Timestamp::now())).await?;
        Ok(dashboard.redirect(target, &headers, &cookie, SESSION_SECONDS))
    };
    begin().await.unwrap_or_else(|error| apology(&error))
}

pub async fn sign_out(State(dashboard): Shared, headers: HeaderMap) -> Response {
    let Some(session) = dashboard.token.session(&headers) else { return Redirect::to("/").into_response() };
    let delete = "DELETE FROM sessions WHERE digest = $1";
    match dashboard.with_database(move |database| database.write(|sql| sql.execute(delete, params![session]))).await {
        Ok(_) => dashboard.redirect("/", &headers, "", 0),
        Err(error) => apology(&error),
    }
}

fn begin_session(database: &Database, session: &str, now: Timestamp) -> Result<()> {
    database.write(|sql| {
        sql.execute("DELETE FROM sessions WHERE expires <= $1", params![now])?;
        sql.execute("INSERT INTO sessions VALUES ($1, $2)", params![session, now.as_second() + SESSION_SECONDS])?;
        Ok(())
    })
}

fn is_current(database: &Database, session: &str, now: Timestamp) -> Result<bool> {
    let query = "SELECT 1 FROM sessions WHERE digest = $1 AND expires > $2";
    Ok(database.read(|sql| sql.row(query, params![session, now]))?.is_some())
}

/// Whether a browser would take it for a page of this site.
fn is_local(target: &str) -> bool {
    target.starts_with('/') && !target[1..].starts_with(['/', '\\']) && target.bytes().all(|it| it.is_ascii_graphic())
}

fn ask(target: &str, complaint: Option<&str>) -> Response {
    let form = html! {
        form.panel.sign-in method="post" action="/sign-in" {
            h1.brand { "kukla" }
            input type="hidden" name="target" value=(target);
            label for="token" { "Dashboard token" }
            input #token type="password" name="token" autocomplete="current-password" required autofocus;
            @if let Some(complaint) = complaint { p.complaint role="alert" { (complaint) } }
            button { "Sign in" }
            p.quiet { "When the master starts, its log names the file that holds the token." }
        }
    };
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], page::document("Sign in", form)).into_response()
}

/// Should some text ever get past escaping, it can still run nothing and send nothing.
pub async fn confine(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
    response.headers_mut().extend([
        (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(policy)),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_ends_in_its_time() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(crate::db::Location::File(folder.path().join("kukla.sqlite3"))).unwrap();
        let at = |second| Timestamp::from_second(second).unwrap();
        begin_session(&database, "one", at(0)).unwrap();
        let admits = |session, second| is_current(&database, session, at(second)).unwrap();
        assert!(admits("one", SESSION_SECONDS - 1) && !admits("one", SESSION_SECONDS) && !admits("another", 1));
    }

    #[test]
    fn signing_in_leads_only_to_our_own_pages() {
        assert!(is_local("/nodes/a?search=b%20c"));
        assert!(
            !["", "//example.com", "/\\example.com", "/\t/example.com", "https://example.com"]
                .into_iter()
                .any(is_local)
        );
    }
}
