//! ERB templates.

use std::sync::Arc;

use kukla_model::Value;

use super::parameters::Rest;
use crate::Result;
use crate::bridge::Erb;
use crate::eval::Evaluator;
use crate::issue::Issue;
use crate::loader::Environment;
use crate::profile::Category;

builtins!(
    /// Renders ERB templates of modules, as in `ntp/ntp.conf.erb`, in the calling scope, and joins the results.
    #[example("if false { $motd = template('motd/motd.erb') }", "")]
    fn template(evaluator: &mut Evaluator, paths: Rest<&str, 1>) -> Result<Value> {
        render_each(evaluator, paths, Erb::from_file)
    }

    /// Renders texts as ERB templates in the calling scope, and joins the results.
    #[example("$a = 'b'\ninline_template('<%= @a.upcase %>')", "'B'")]
    fn inline_template(evaluator: &mut Evaluator, templates: Rest<&str, 1>) -> Result<Value> {
        render_each(evaluator, templates, Erb::inline)
    }
);

fn render_each(
    evaluator: &mut Evaluator,
    names: Rest<&str, 1>,
    load: fn(&Environment, &str) -> Result<Arc<Erb>>,
) -> Result<Value> {
    let mut joined = Value::from("");
    for name in names.each() {
        let erb = load(evaluator.environment(), name)?;
        let site = evaluator.call_site();
        let text = evaluator.timed(Category::Template, erb.name(), |evaluator| erb.render(evaluator));
        evaluator.note_ruby_call(erb.name(), Vec::new(), &text);
        let text = text.map_err(|mut error| {
            let issue = Issue::InTemplate { name: erb.path().map(|_| name.into()), error: error.clone() };
            error.evaluating = None;
            error.because(issue).through(|| format!("in the template rendered at {site}"))
        })?;
        joined = Erb::join(joined, text);
    }
    Ok(evaluator.raw_text(joined))
}
