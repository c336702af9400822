//! Who may look. A script sends the token with each request; a browser trades it for a cookie that expires.

use std::path::Path;

use anyhow::{Result, ensure};
use aws_lc_rs::{constant_time, hmac, rand};
use axum::Form;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use kukla_system::disk;
use maud::html;
use serde::Deserialize;

use super::{Dashboard, Shared, page};

const COOKIE: &str = "kukla_session";
const SESSION_SECONDS: i64 = 12 * 3600;
/// Long enough that guessing is hopeless, so attempts need no limit.
const MIN_LENGTH: usize = 20;

pub struct Token(String);

#[derive(Deserialize)]
pub struct SignIn {
    token: String,
}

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
        let mut bytes = [0; 24];
        rand::fill(&mut bytes)?;
        let token = hex::encode(bytes);
        disk::write(path, format!("{token}\n"), disk::PRIVATE)?;
        Ok(Self(token))
    }

    /// A time and a signature of it. Masters that share the token accept each other's.
    fn session(&self, expires: i64) -> String {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.0.as_bytes()), &expires.to_be_bytes());
        format!("{expires}.{}", hex::encode(signature))
    }

    fn admits(&self, headers: &HeaderMap, now: Timestamp) -> bool {
        let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        let cookies = texts(header::COOKIE).flat_map(|line| line.split(';'));
        let mut sessions = cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        let is_current = |session: &str| {
            let expires = session.split_once('.').and_then(|(expires, _)| expires.parse().ok());
            expires.is_some_and(|expires| expires > now.as_second() && is_same(session, &self.session(expires)))
        };
        let mut tokens = texts(header::AUTHORIZATION).filter_map(|line| line.strip_prefix("Bearer "));
        tokens.any(|token| is_same(token, &self.0)) || sessions.any(is_current)
    }
}

fn is_same(left: &str, right: &str) -> bool {
    constant_time::verify_slices_are_equal(left.as_bytes(), right.as_bytes()).is_ok()
}

pub async fn require(State(dashboard): Shared, request: Request, next: Next) -> Response {
    if dashboard.token.admits(request.headers(), Timestamp::now()) { next.run(request).await } else { ask(None) }
}

pub async fn sign_in(State(dashboard): Shared, Form(form): Form<SignIn>) -> Response {
    if !is_same(form.token.trim(), &dashboard.token.0) {
        return ask(Some("That is not the token."));
    }
    let session = dashboard.token.session(Timestamp::now().as_second() + SESSION_SECONDS);
    home_with_cookie(&dashboard, &session, SESSION_SECONDS)
}

pub async fn sign_out(State(dashboard): Shared) -> Response {
    home_with_cookie(&dashboard, "", 0)
}

fn home_with_cookie(dashboard: &Dashboard, value: &str, seconds: i64) -> Response {
    let secure = if dashboard.is_encrypted { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response()
}

fn ask(complaint: Option<&str>) -> Response {
    let form = html! {
        form.panel.sign-in method="post" action="/sign-in" {
            h1 { "kukla" }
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
    fn a_session_ends_and_cannot_be_extended() {
        let token = Token("0123456789abcdef0123".into());
        let admits = |session: &str, second| {
            let headers = HeaderMap::from_iter([(header::COOKIE, format!("a=b; {COOKIE}={session}").parse().unwrap())]);
            token.admits(&headers, Timestamp::from_second(second).unwrap())
        };
        let session = token.session(100);
        assert!(admits(&session, 99));
        assert!(!admits(&session, 100));
        assert!(!admits(&session.replacen("100", "900", 1), 99));
        assert!(!admits(&Token("another".into()).session(100), 99));
    }
}
