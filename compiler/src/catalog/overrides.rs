//! Changes to resources that are declared elsewhere.

use kukla_model::{Str, Value};

use super::resource::Progress;
use super::{Builder, Evaluation, Origin, OwnerId, Parameter, Parameters, Place, ResourceId, ScopeId};
use crate::source::Location;
use crate::values::{Reference, as_attribute, identical};
use crate::{Error, Result, bail};

#[derive(Clone)]
pub struct Override {
    pub parameters: Parameters,
    pub scope: ScopeId,
    pub location: Location,
}

/// A resource that is not declared yet is overridden when the catalog is finished.
pub fn override_resources(host: &mut impl Evaluation, targets: &Value, change: &Override) -> Result<()> {
    for target in targets.flattened() {
        let catalog = host.catalog();
        let reference = match target.as_rich().and_then(Reference::to) {
            Some(reference) if reference.type_name != "Class" || catalog.rules.classes_can_be_amended => reference,
            _ => bail!("only resources can be overridden, not {target:?}"),
        };
        match catalog.find_named(&reference.type_name, &reference.title)? {
            Some(id) => apply(host, id, change)?,
            None => catalog.early_overrides.entry(reference.text()).or_default().push(change.clone()),
        }
    }
    Ok(())
}

pub(super) fn apply(host: &mut impl Evaluation, id: ResourceId, change: &Override) -> Result<()> {
    let catalog = host.catalog();
    let (owner, changer) = (catalog.resources[id].owner, catalog.scopes[change.scope].owner);
    if owner != changer && !catalog.outranks(changer, owner) {
        let error = Error::new(format!("{} cannot be overridden here", catalog.name_of(id)));
        return Err(error
            .at(change.location.clone())
            .help("inherit from the class that declares it, or use a collector"));
    }
    // Where defaults apply last, Puppet is done with a resource once it has run.
    if !catalog.rules.defaults_apply_last && catalog.amend(id) {
        let name = catalog.name_of(id);
        let text = || format!("{name} has already run, so its body does not see this override");
        host.log().doubt(change.location.clone(), text)?;
    }
    let catalog = host.catalog();
    change.parameters.iter().try_for_each(|(name, parameter)| catalog.override_parameter(id, name, parameter))
}

impl Builder {
    /// For Ruby code, which needs no right to change a resource.
    pub fn set_attribute(&mut self, reference: &Str, name: &Str, value: Value, place: Option<Place>) -> Result<()> {
        let id = self.resource_to_change(reference)?;
        self.amend(id);
        self.set_value(id, name, as_attribute(value)?, Origin::Override, place)?;
        Ok(())
    }

    pub fn add_tags(&mut self, reference: &Str, tags: &Value) -> Result<()> {
        self.tag(self.resource_to_change(reference)?, tags)
    }

    fn resource_to_change(&self, reference: &Str) -> Result<ResourceId> {
        let reference = Value::from(reference.clone());
        self.find_referenced(&reference)?.ok_or_else(|| self.not_declared(&reference, "Ruby code changes it"))
    }

    /// Notes a change, and returns whether the resource had already run.
    fn amend(&mut self, id: ResourceId) -> bool {
        let progress = &mut self.resources[id].progress;
        let has_run = *progress != Progress::Declared;
        if has_run {
            *progress = Progress::Amended;
        }
        has_run
    }

    /// Whether code may change what other code set: it inherits from it, or it has a collector that overrides.
    fn outranks(&self, owner: OwnerId, other: OwnerId) -> bool {
        let mut ancestors = std::iter::successors(Some(owner), |&owner| self.owners[owner].parent);
        ancestors.any(|owner| self.owners[owner].overrides_all || self.owners[owner].parent == Some(other))
    }

    pub(super) fn already_set(&self, error: Error, new: &Parameter, old: &Parameter) -> Error {
        let error = self.blame_place(new.place, error);
        match self.locate(old.place) {
            Some(location) => error.related(location, "first set here"),
            None => error,
        }
    }

    fn override_parameter(&mut self, id: ResourceId, name: &Str, new: &Parameter) -> Result<()> {
        let resource = &self.resources[id];
        let mut new = new.clone();
        if let Some(old) = resource.parameters.get(name) {
            // Defaults that apply early are among the attributes already, and can be told only by their values.
            let is_default = |value: &Value| {
                let mut defaults = self.defaults(resource.scope, resource.type_id).filter_map(|table| table.get(name));
                !self.rules.defaults_apply_last && defaults.any(|default| identical(value, &default.value))
            };
            if is_default(&new.value) {
                return Ok(());
            }
            if !(self.outranks(new.owner, old.owner) || new.owner == old.owner && is_default(&old.value)) {
                let error = Error::new(format!("`{name}` of {} is already set", self.name_of(id)));
                return Err(self.already_set(error, &new, old).help("only a subclass or a collector can change it"));
            }
            if new.appends {
                let both = Value::array(old.value.flattened().chain(new.value.flattened()).cloned());
                let parts = [old.clone(), new.clone()];
                new = self.parameter(both, new.owner, new.origin, new.place);
                self.note_inputs(new.identity, |this| {
                    parts.iter().map(|it| this.parameter_cause(name.clone(), it)).collect()
                });
            }
        }
        let place = new.place;
        self.set_parameter(id, name, new).map_err(|error| self.blame_place(place, error))
    }
}
