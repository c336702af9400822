//! The frame of every page. `html!` escapes all that it is given.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

const SECTIONS: [(Section, &str, &str); 5] = [
    (Section::Fleet, "/", "Fleet"),
    (Section::Failures, "/failures", "Failures"),
    (Section::Runs, "/runs", "Runs"),
    (Section::Facts, "/facts", "Facts"),
    (Section::Certificates, "/certificates", "Certificates"),
];

pub struct Page {
    section: Section,
    title: String,
    content: Markup,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Fleet,
    Failures,
    Runs,
    Facts,
    Certificates,
}

impl Page {
    pub fn new(section: Section, title: &str, content: Markup) -> Self {
        Self { section, title: title.into(), content }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let body = html! {
            header {
                div.bar {
                    a.brand href="/" { "kukla" }
                    nav {
                        @for (section, path, name) in SECTIONS {
                            a href=(path) aria-current=[(section == self.section).then_some("page")] { (name) }
                        }
                    }
                    form method="post" action="/sign-out" { button.plain { "Sign out" } }
                }
            }
            main { (self.content) }
        };
        document(&self.title, body).into_response()
    }
}

pub fn document(title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · kukla" }
                link rel="stylesheet" href="/style.css";
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}
