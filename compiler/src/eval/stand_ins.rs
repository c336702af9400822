//! Notices where code tests a stand-in, since the real secret might lead it another way.

use kukla_model::Value;

use super::Evaluator;
use crate::resolve::{Choice, Expr, Kind, Test};
use crate::types::Type;
use crate::values::secrets::holds_stand_in;

impl Evaluator {
    #[cold]
    pub(super) fn note_comparison(&mut self, place: &Expr, left: &Value, right: &Value) {
        if left != right && (tells_apart(right, left) || tells_apart(left, right)) {
            self.note_test(place);
        }
    }

    #[cold]
    pub(super) fn note_choice(&mut self, choice: &Choice, subject: &Value) {
        let is_telling = |(test, _): &(Test, usize)| match test {
            Test::Pattern(Expr { kind: Kind::Literal(option), .. })
            | Test::Equal(_, Expr { kind: Kind::Literal(option), .. }) => tells_apart(option, subject),
            Test::Pattern(Expr { kind: Kind::TypeName(_), .. }) => false,
            _ => subject.as_str().is_some() && holds_stand_in(subject),
        };
        if choice.tests.iter().any(is_telling) {
            self.note_test(&choice.subject);
        }
    }

    fn note_test(&mut self, place: &Expr) {
        let location = self.locate(place.span);
        let text = "this tests the stand-in for an encrypted value, so the real one may lead the code another way";
        self.messages.warn(location.clone(), text.into());
        self.stand_in_test.get_or_insert(location);
    }
}

/// Whether a test of `subject` against `pattern` may come out otherwise for another secret.
fn tells_apart(pattern: &Value, subject: &Value) -> bool {
    holds_stand_in(subject)
        && match pattern {
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Hash(entries) => !entries.is_empty(),
            Value::Regex(_) => true,
            _ => pattern.as_rich::<Type>().is_some_and(|it| it.takes_kind_of(subject) && !it.is_instance(&"?".into())),
        }
}
