//! The layout of a catalog on the wire. It borrows what it writes, so that the compiler needs no [`Catalog`] first.

use std::cell::Cell;

use serde::{Serialize, Serializer};

use super::{Catalog, Kind, Resource};
use crate::{Str, Value};

/// Somewhat more than most resources take as JSON, with their edges.
const USUAL_RESOURCE_BYTES: usize = 1280;

#[derive(Serialize)]
pub struct CatalogView<'a, Resources, Edges> {
    tags: &'a [Str],
    name: &'a Str,
    version: &'a Value,
    code_id: &'a Option<Str>,
    catalog_uuid: &'a Option<Str>,
    catalog_format: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    compatibility: Option<u8>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    holds_secrets: bool,
    environment: &'a Str,
    resources: Resources,
    edges: Edges,
    classes: &'a [Str],
}

/// The fields are those of [`Resource`].
#[derive(Serialize)]
#[serde(bound = "Tags: IntoIterator<Item = &'a Str>, Parameters: IntoIterator<Item: Entry>")]
pub struct ResourceView<'a, Tags, Parameters> {
    #[serde(rename = "type")]
    pub type_name: &'a Str,
    pub title: &'a Str,
    pub tags: Stream<Tags>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<&'a Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub exported: bool,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_map")]
    pub parameters: Option<Stream<Parameters>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive_parameters: Vec<Str>,
}

/// A list that is made as it is written, and so can be written only once.
pub struct Stream<Items>(Cell<Option<Items>>);

/// A name and its value, owned or borrowed.
pub trait Entry {
    fn split(self) -> (impl Serialize, impl Serialize);
}

impl Catalog {
    pub fn to_json(&self) -> Result<Vec<u8>, sonic_rs::Error> {
        self.view(&self.resources, &self.edges).to_json(self.resources.len())
    }

    /// This catalog with other resources and edges.
    pub fn view<Resources, Edges>(&self, resources: Resources, edges: Edges) -> CatalogView<'_, Resources, Edges> {
        let Self { tags, name, version, code_id, catalog_uuid, environment, classes, .. } = self;
        CatalogView {
            tags,
            name,
            version,
            code_id,
            catalog_uuid,
            catalog_format: self.catalog_format,
            compatibility: self.compatibility,
            holds_secrets: self.holds_secrets,
            environment,
            resources,
            edges,
            classes,
        }
    }
}

impl<Resources: Serialize, Edges: Serialize> CatalogView<'_, Resources, Edges> {
    /// Most of a catalog is text, which this escapes several times as fast as `serde_json`.
    pub fn to_json(&self, resource_count: usize) -> Result<Vec<u8>, sonic_rs::Error> {
        let mut json = Vec::with_capacity(resource_count * USUAL_RESOURCE_BYTES);
        sonic_rs::to_writer(&mut json, self).map(|()| json)
    }
}

impl Serialize for Catalog {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.view(&self.resources, &self.edges).serialize(serializer)
    }
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let view = ResourceView {
            type_name: &self.type_name,
            title: &self.title,
            tags: Stream::new(&self.tags),
            file: self.file.as_ref(),
            line: self.line,
            exported: self.exported,
            kind: self.kind,
            parameters: (!self.parameters.is_empty()).then(|| Stream::new(&self.parameters)),
            sensitive_parameters: self.sensitive_parameters.clone(),
        };
        view.serialize(serializer)
    }
}

impl<'a, Tags: IntoIterator<Item = &'a Str>> From<ResourceView<'a, Tags, Vec<(Str, Value)>>> for Resource {
    fn from(view: ResourceView<'a, Tags, Vec<(Str, Value)>>) -> Self {
        Self {
            type_name: view.type_name.clone(),
            title: view.title.clone(),
            tags: view.tags.items().cloned().collect(),
            file: view.file.cloned(),
            line: view.line,
            exported: view.exported,
            kind: view.kind,
            parameters: view.parameters.and_then(|stream| stream.0.take()).unwrap_or_default().into_iter().collect(),
            sensitive_parameters: view.sensitive_parameters,
        }
    }
}

impl<Items: IntoIterator> Stream<Items> {
    pub fn new(items: Items) -> Self {
        Self(Cell::new(Some(items)))
    }

    fn items(&self) -> impl Iterator<Item = Items::Item> + use<Items> {
        self.0.take().into_iter().flatten()
    }
}

impl<Items: IntoIterator<Item: Serialize>> Serialize for Stream<Items> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.items())
    }
}

impl<Name: Serialize, Item: Serialize> Entry for (Name, Item) {
    fn split(self) -> (impl Serialize, impl Serialize) {
        self
    }
}

fn as_map<Items: IntoIterator<Item: Entry>, S: Serializer>(
    entries: &Option<Stream<Items>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().flat_map(Stream::items).map(Entry::split))
}
