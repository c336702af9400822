//! The `puppet` backend, which reads the variables of classes that hold data.

use itertools::Itertools;
use kukla_model::{Str, Value};
use kukla_ruby::format;

use super::interpolate::{interpolate, variable};
use super::{Search, hierarchy, resolve, step};
use crate::Result;
use crate::hiera::class::Searched;
use crate::hiera::config::Level;
use crate::hiera::{Host, Merge, Probe, trace};

impl Search<'_> {
    /// Each class that is tried is included, if it exists.
    pub(super) fn in_classes(self, host: &mut impl Host, level: &Level, namespace: &str) -> Result<Option<Value>> {
        if let Some(searched) = &mut host.hiera_mut().searched {
            *searched = Searched::Opaque;
        }
        let mut answer = None;
        for class in self.classes(host, level, namespace)? {
            let name = Str::from(format!("{class}::{}", self.key));
            let outcome = if !host.include_if_exists(&class)? {
                Probe::NoFile
            } else if let Some(value) = variable(host, &name)? {
                Probe::Found(resolve(host, level, &value)?, None)
            } else {
                Probe::NoKey
            };
            trace::note_step(host, || (step(level, class, name, &outcome), false));
            let Some(found) = outcome.into_value() else { continue };
            answer = Some(match self.merge {
                Merge::First => return Ok(Some(found)),
                Merge::Unique => Value::array(answer.into_iter().chain([found])),
                Merge::Hash | Merge::Deep(_) => self.merge_hashes(answer, found, None)?,
            });
        }
        Ok(answer)
    }

    fn classes(self, host: &mut impl Host, level: &Level, namespace: &str) -> Result<Vec<Str>> {
        let caller = host.container_title().to_lowercase();
        let module = caller.split("::").next().unwrap_or_default();
        let mut classes = Vec::new();
        if let Some(top) = self.top_levels {
            classes.push(format!("{namespace}::{}", top.flattened().map(format::to_s).join("::")).into());
        }
        for pattern in hierarchy(level) {
            let name = interpolate(host, pattern, &[("calling_class", &caller), ("calling_module", module)])?;
            if !name.is_empty() {
                classes.push(format!("{namespace}::{name}").into());
            }
        }
        classes.extend([&*caller, module].into_iter().dedup().map(|name| format!("{name}::{namespace}").into()));
        Ok(classes)
    }
}
