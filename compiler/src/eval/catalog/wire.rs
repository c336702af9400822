//! From the evaluator's tables straight to the JSON of a [`Catalog`].
//!
//! Most of that text is repeated: each tag and place by many resources, and each name by the edges. Here it is
//! escaped once and then copied.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use kukla_model::Str;
use kukla_model::catalog::{self, Catalog};

use super::json::{Json, Pieces, unwritable};
use super::output::FinalParameters;
use super::{Builder, ResourceId};
use crate::Result;
use crate::eval::{Compiled, Evaluator};
use crate::source::{Location, Source};

/// A catalog as it is sent, with what a store needs to know about it.
#[derive(Debug)]
pub struct Serialized {
    pub node: Str,
    pub environment: Str,
    pub json: Vec<u8>,
    /// The type and the title of each resource in the catalog.
    pub resources: Vec<[Str; 2]>,
    /// What the node exports, whether or not it also collects it.
    pub exports: Vec<catalog::Resource>,
}

impl Compiled {
    pub fn serialized(&self) -> Result<Serialized> {
        let Catalog { name, environment, resources, .. } = &self.catalog;
        Ok(Serialized {
            node: name.clone(),
            environment: environment.clone(),
            json: self.catalog.to_json().map_err(unwritable)?,
            resources: resources.iter().map(|it| [it.type_name.clone(), it.title.clone()]).collect(),
            exports: self.exports.clone(),
        })
    }
}

struct TagTexts {
    each: Pieces,
    /// All the tags of the container that was last asked for. Its resources mostly come in a row.
    last: (Option<ResourceId>, Json),
}

/// Where in the catalog's own text each declaration's file and line were first written.
#[derive(Default)]
struct PlaceTexts(HashMap<(*const Source, u32), Range<usize>>);

impl Evaluator {
    pub(in crate::eval) fn take_json(&mut self) -> Result<Serialized> {
        let count = self.catalog.resources.len();
        let mut json = Json(Vec::with_capacity(count * catalog::USUAL_RESOURCE_BYTES));
        let (mut resources, mut exports) = (Vec::with_capacity(count), Vec::new());
        let (mut tags, mut places, mut names) =
            (TagTexts::new(&self.catalog)?, PlaceTexts::default(), Pieces::with_room(count));
        let Catalog {
            tags: all_tags,
            name,
            version,
            code_id,
            catalog_uuid,
            catalog_format,
            environment,
            classes,
            resources: _,
            edges: _,
        } = self.empty_catalog()?;
        json.raw("{\"tags\":").value(&all_tags)?.raw(",\"name\":").value(&name)?;
        json.raw(",\"version\":").value(&version)?.raw(",\"code_id\":").value(&code_id)?;
        json.raw(",\"catalog_uuid\":").value(&catalog_uuid)?.raw(",\"catalog_format\":").value(&catalog_format)?;
        json.raw(",\"environment\":").value(&environment)?.raw(",\"resources\":[");
        for id in self.catalog.resources.ids() {
            let resource = &self.catalog.resources[id];
            let (is_virtual, type_id) = (resource.is_virtual, resource.type_id);
            if resource.is_exported {
                exports.push(self.take_resource(id)?);
                if !is_virtual {
                    json.value(&exports.last())?.raw(",");
                }
            } else if !is_virtual {
                let parameters = self.take_parameters(id)?;
                self.catalog.write_resource(id, &parameters, &mut tags, &mut places, &mut json)?;
            }
            let name = [&self.catalog.types[type_id].name, &self.catalog.resources[id].title];
            names.add(|text| if is_virtual { Ok(text) } else { text.reference(name) })?;
            resources.extend((!is_virtual).then(|| name.map(Str::clone)));
        }
        json.close("],\"edges\":[");
        for (source, target) in &self.catalog.edges {
            let (source, target) = (names.get(source.index()), names.get(target.index()));
            if !source.is_empty() && !target.is_empty() {
                json.raw("{\"source\":").raw(source).raw(",\"target\":").raw(target).raw("},");
            }
        }
        json.close("],\"classes\":").value(&classes)?.raw("}");
        Ok(Serialized { node: name, environment, json: json.0, resources, exports })
    }
}

impl Builder {
    /// For one that is not exported.
    fn write_resource(
        &self,
        id: ResourceId,
        given: &FinalParameters,
        tags: &mut TagTexts,
        places: &mut PlaceTexts,
        json: &mut Json,
    ) -> Result<()> {
        let resource = &self.resources[id];
        json.raw("{\"type\":").value(&self.types[resource.type_id].name)?;
        json.raw(",\"title\":").value(&resource.title)?.raw(",\"tags\":[");
        tags.write(self, id, json);
        json.close("]");
        if let Some(location) = resource.published_location() {
            places.write(location, json)?;
        }
        json.raw(",\"exported\":false,\"kind\":").value(&self.kind_of(resource))?;
        if !given.values.is_empty() {
            json.raw(",\"parameters\":{");
            for (name, value) in &given.values {
                json.value(name)?.raw(":").value(value)?.raw(",");
            }
            json.close("}");
        }
        if !given.sensitive.is_empty() {
            json.raw(",\"sensitive_parameters\":").value(&given.sensitive)?;
        }
        json.raw("},");
        Ok(())
    }
}

impl TagTexts {
    fn new(built: &Builder) -> Result<Self> {
        let mut each = Pieces::with_room(built.tags.all().len());
        built.tags.all().try_for_each(|tag| each.add(|text| text.value(tag).map(|text| text.raw(","))))?;
        Ok(Self { each, last: Default::default() })
    }

    fn write(&mut self, built: &Builder, id: ResourceId, json: &mut Json) {
        let write_own = |id: ResourceId, json: &mut Json| {
            built.resources[id].tags.iter().for_each(|tag| _ = json.raw(self.each.get(tag.index())));
        };
        let Some(container) = built.sole_benefactor(id) else {
            return built.tags_of(id).for_each(|tag| _ = json.raw(self.each.get(tag.index())));
        };
        let (last, inherited) = &mut self.last;
        if last.replace(container) != Some(container) {
            inherited.0.clear();
            write_own(container, inherited);
        }
        write_own(id, json);
        json.raw(&inherited.0);
    }
}

impl PlaceTexts {
    fn write(&mut self, location: &Location, json: &mut Json) -> Result<()> {
        match self.0.entry((Arc::as_ptr(&location.source), location.span.start)) {
            Entry::Occupied(first) => json.0.extend_from_within(first.get().clone()),
            Entry::Vacant(first) => {
                let start = json.0.len();
                json.raw(",\"file\":").value(&location.source.path)?.raw(",\"line\":").value(&location.line())?;
                first.insert(start..json.0.len());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use kukla_model::Value;
    use kukla_model::settings::Role;

    use crate::loader::Site;
    use crate::node::Node;
    use crate::{Options, compile, compile_to_json};

    const SITE: &str = r#"
        define pair($isOdd = 1) { notify { "in ${title}": tag => 'pair', message => [default, /x/, {1 => 2}] } }
        class outer { contain inner  file { '/a "b"\\/': content => Sensitive("\n"), require => Class['inner'] } }
        class inner { tag 'file'  file { 'é': name => '/c' }  @user { 'unused': }  notify { 'bare': } }
        node default { class { 'outer': noop => true }  pair { ['x', 'y']: } -> Notify['bare'] }
        @@host { ['kept', 'sent']: ip => '10.0.0.1' }
        realize Host['kept']
        create_resources('pair', { 7 => {} })
    "#;

    #[test]
    fn the_text_is_that_of_the_catalog_itself() {
        let folder = tempfile::tempdir().unwrap();
        let manifests = folder.path().join("code/environments/production/manifests");
        std::fs::create_dir_all(&manifests).unwrap();
        std::fs::write(manifests.join("site.pp"), SITE).unwrap();
        let given = [("confdir", folder.path().to_str().unwrap()), ("storeconfigs", "true")];
        let environment =
            Site::new(Arc::new(kukla_system::load_settings(Role::Server, given).unwrap())).environment("production");
        let (environment, node) = (environment.unwrap(), Node::local("web", Value::Undef));

        let direct = compile_to_json(&environment, &node, Options::default()).unwrap();
        let mut compiled = compile(&environment, &node, Options::default()).unwrap();
        let head: Value = serde_json::from_slice(&direct.json).unwrap();
        compiled.catalog.version = head.get("version").cloned().unwrap();
        compiled.catalog.catalog_uuid = head.get("catalog_uuid").and_then(Value::as_str).map(Into::into);
        let indirect = compiled.serialized().unwrap();

        assert_eq!(String::from_utf8(direct.json), String::from_utf8(indirect.json));
        assert_eq!((direct.resources.len(), direct.exports.len()), (16, 2));
        assert_eq!((direct.resources, direct.exports), (indirect.resources, indirect.exports));
    }
}
