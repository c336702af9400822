//! The methods that a template may define or call on itself, judged by its words alone, so for any Ruby.

use kukla_model::Str;
use kukla_model::settings::Dialect;

use super::split::split;

pub fn defined_methods(template: &str, dialect: Dialect) -> Vec<Str> {
    if !template.contains("def ") {
        return Vec::new();
    }
    let code = split(template, dialect).code;
    let mut words = words(&code);
    let mut names = Vec::new();
    while words.any(|word| word == "def") {
        names.extend(words.next().filter(|name| !name.contains('.')).map(Str::from));
    }
    names
}

/// It may name too many, such as local variables.
pub fn called_methods(template: &str, dialect: Dialect) -> Vec<Str> {
    let code = split(template, dialect).code;
    words(&code).filter_map(|word| word.trim_start_matches("self.").split('.').next()).map(Str::from).collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && !"_.@$".contains(c)).filter(|word| !word.is_empty())
}
