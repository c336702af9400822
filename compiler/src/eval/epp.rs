//! Rendering EPP templates.

use kukla_model::{Hash, Value};

use super::expression::append_text;
use super::{Category, Evaluator};
use crate::error::Jump;
use crate::issue::{Checked, Issue, ParameterFault};
use crate::resolve::{Expr, Parameter, Template};
use crate::{Error, Result};

/// The text so far of the innermost template.
#[derive(Default)]
pub struct Output {
    text: String,
    is_sensitive: bool,
}

impl Evaluator {
    /// Renders a template file, which sees only the node's and the top scope's variables.
    pub(crate) fn render_template(&mut self, template: &Template, arguments: &Hash) -> Result<Value> {
        self.timed(Category::Template, &template.source.path, |this| {
            this.within_bare_scope(this.current().global, |this| this.render_inline(template, arguments))
        })
    }

    /// Renders a template in the calling scope. The result is `Sensitive` if any part of it was.
    pub(crate) fn render_inline(&mut self, template: &Template, arguments: &Hash) -> Result<Value> {
        self.count_iteration()?;
        let outer = std::mem::take(&mut self.rendered);
        let outcome = self.within_source(&template.source, |this| {
            this.with_locals(0, |this| {
                this.bind_by_name(template, arguments)?;
                this.eval_block(&template.body).map(|_| None).or_else(|error| error.caught(Jump::ends_body).map(Some))
            })
        });
        let Output { text, is_sensitive } = std::mem::replace(&mut self.rendered, outer);
        Ok(outcome?.unwrap_or_else(|| if is_sensitive { Value::sensitive(text.into()) } else { text.into() }))
    }

    pub(super) fn render(&mut self, expr: &Expr) -> Result<Value> {
        let value = self.eval(expr)?;
        self.rendered.is_sensitive |= matches!(value, Value::Sensitive(_));
        append_text(&mut self.rendered.text, value.unwrapped())?;
        Ok(Value::Undef)
    }

    fn bind_by_name(&mut self, template: &Template, arguments: &Hash) -> Result<()> {
        let named = arguments.iter().filter_map(|(name, value)| Some((name.as_str()?, value)));
        let Some(parameters) = &template.parameters else {
            for (name, value) in named {
                self.current_mut().locals.assign(None, &name.into(), value.clone());
            }
            return Ok(());
        };
        let subject = &template.description;
        let given = |parameter: &Parameter| arguments.get(&kukla_model::value::Key(&parameter.name));
        if parameters.iter().filter(|parameter| given(parameter).is_some()).count() < arguments.len() {
            // An argument that is `undef` counts as not given, so it needs no parameter.
            let known = || parameters.iter().map(|parameter| &parameter.name);
            for (name, _) in named.filter(|(_, value)| !value.is_undef()) {
                if known().all(|known| known != name) {
                    let issue = Issue::Parameters { resource: None, unknown: vec![name.into()], faults: Vec::new() };
                    let error = Error::new(format!("{subject} has no parameter `{name}`"));
                    return Err(error.because(issue).suggest(name, known()));
                }
            }
        }
        // Arguments come first, since a default may read an argument that is declared after it.
        let is_given = |(_, parameter): &(usize, &Parameter)| given(parameter).is_some_and(|value| !value.is_undef());
        let all = parameters.iter().enumerate();
        for (position, parameter) in all.clone().filter(is_given).chain(all.filter(|it| !is_given(it))) {
            let value = match (given(parameter), &parameter.default) {
                (Some(value), _) if !value.is_undef() => value.clone(),
                (_, Some(default)) => self.eval_local_default(parameter, default, parameters)?,
                (Some(_), None) => Value::Undef,
                (None, None) => {
                    let faults = vec![ParameterFault::Missing(parameter.name.clone())];
                    let error = Error::new(format!("{subject} needs a value for its parameter `${}`", parameter.name));
                    return Err(error.because(Issue::Parameters { resource: None, unknown: Vec::new(), faults }));
                }
            };
            if let Some(declared) = &parameter.type_expr
                && let Some(fault) = self.parameter_fault(declared, &value)?
            {
                let message = format!("parameter `${}` of {subject} {fault}", parameter.name);
                return Err(self.wrong_type(
                    message,
                    Checked::TemplateParameter(parameter.name.clone()),
                    declared,
                    &value,
                ));
            }
            self.current_mut().locals.bind_parameter(position, &parameter.name, value);
        }
        Ok(())
    }
}
