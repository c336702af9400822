//! The `#[test]` of `tests/e2e`, whose harness lets a test find out as it runs that it must be ignored.

use proc_macro::{TokenStream, TokenTree};

/// Registers a function with the harness.
#[proc_macro_attribute]
pub fn test(_arguments: TokenStream, mut function: TokenStream) -> TokenStream {
    let is_keyword = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word.to_string() == "fn");
    let name = function.clone().into_iter().skip_while(|token| !is_keyword(token)).nth(1);
    let registration = match name {
        Some(name) => format!(
            r#"inventory::submit!(crate::support::Test {{ module: module_path!(), name: "{name}", body: {name} }});"#
        ),
        None => r#"compile_error!("`#[test]` belongs on a function");"#.into(),
    };
    function.extend(registration.parse::<TokenStream>().expect("the registration is Rust"));
    function
}
