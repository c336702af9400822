//! Keeps secrets out of what a compile says. Its errors and notices go to logs, to agents and into pull requests.

use std::cell::{Cell, OnceCell};

use crate::Error;
use crate::eval::Evaluator;
use crate::source::Location;
use crate::values::secrets::SecretTexts;

/// Asks for a compile in which nothing is decrypted, and tells afterwards what came of that.
#[derive(Default)]
pub struct StandIns {
    pub were_used: Cell<bool>,
    /// The first place where code compared or matched one.
    pub tested_at: OnceCell<Location>,
}

pub fn decrypted_texts(evaluator: &Evaluator) -> SecretTexts {
    let mut texts = SecretTexts::default();
    for plain in &evaluator.hiera.secrets.decrypted {
        texts.add_decrypted(plain);
    }
    texts
}

/// It walks all resources, so it is not for every compile of a master.
pub fn all_texts(evaluator: &Evaluator) -> SecretTexts {
    let mut texts = decrypted_texts(evaluator);
    for value in &evaluator.hiera.secrets.found {
        texts.add_secret(value);
    }
    for (name, parameter) in evaluator.catalog.resources.iter().flat_map(|resource| resource.parameters.iter()) {
        texts.add_named(name, &parameter.value);
    }
    texts.with_quoted()
}

pub fn conceal_messages(evaluator: &mut Evaluator, texts: impl FnOnce(&Evaluator) -> SecretTexts) {
    if !evaluator.messages.messages.is_empty() {
        let texts = texts(evaluator);
        for message in &mut evaluator.messages.messages {
            message.text = texts.hide(&message.text);
        }
    }
}

/// For an error that a job tells by itself, and goes on.
pub fn concealed(error: Error, evaluator: &Evaluator) -> Error {
    let texts = all_texts(evaluator);
    reworded(error, |text| texts.hide(text))
}

pub fn reworded(mut error: Error, reword: impl Fn(&str) -> String) -> Error {
    let said = &mut *error;
    let labels = said.related.iter_mut().map(|(_, label)| label);
    for text in labels.chain(&mut said.notes).chain(&mut said.help).chain([&mut said.message]) {
        *text = reword(text);
    }
    error
}

/// What to say of an error in a compile that decrypted something, given how one with stand-ins failed.
pub fn without_decrypted(error: Error, with_stand_ins: Option<Error>, texts: &SecretTexts) -> Error {
    match with_stand_ins {
        Some(twin) if places(&twin).eq(places(&error)) => twin,
        Some(_) => reworded(error, |text| texts.leave_words(text)).note("what might be a decrypted value is hidden"),
        None => {
            let mut withheld = Error::new("this fails because of a decrypted value, which its message might show");
            withheld.related.extend(error.related.iter().map(|(at, label)| (at.clone(), texts.leave_words(label))));
            withheld.maybe_at(error.location.as_ref()).help("`kukla lookup KEY --show-secrets` prints a value")
        }
    }
}

fn places(error: &Error) -> impl Iterator<Item = (&str, u32)> {
    let all = error.location.iter().chain(error.related.iter().map(|(location, _)| location));
    all.map(|location| (location.source.path.as_str(), location.span.start))
}
