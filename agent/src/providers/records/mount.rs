//! `mount`: a line of `/etc/fstab`, and whether it is mounted.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_model::catalog::Resource;
use kukla_model::{Set, Str};
use kukla_system::command::Command;

use super::{Entry, Format, Line, Record, Table, each_line, fields, without_spaces};
use crate::disk;
use crate::providers::{Attributes, Type, named, require_tool};
use crate::transaction::{AutomaticEdge, Generated, Identity, Index, Property, Provider, Refreshes, Relation, System};

pub static TYPE: Type = Type {
    name: "Mount",
    summary: "Manages a line of `/etc/fstab`, and mounts or unmounts it. A change or a refresh remounts it.",
    attributes: "ensure atboot blockdevice device dump fstype options pass remounts target",
    providers: &["parsed"],
    prepare: |attributes, _| Ok(Box::new(Mount::new(attributes)?)),
    instances: Some(instances),
};

const PATH: &str = "/etc/fstab";
const FIELDS: [&str; 5] = ["device", "fstype", "options", "dump", "pass"];

struct Fstab(Str);

struct Mount {
    entry: Entry<Fstab>,
    ensure: Option<&'static str>,
    remounts: bool,
    /// What `read` found: `mounted`, `unmounted`, `absent`, or `ghost` for mounted but not in the table.
    state: &'static str,
}

struct Mounted(Set<Str>);

impl Mount {
    fn new(attributes: Attributes) -> Result<Self> {
        without_spaces(attributes, &["fstype", "options"])?;
        let mut desired = fields(attributes, &FIELDS, ",")?;
        // As in Puppet, a list of options is a choice, of which the first is written.
        desired.extend(attributes.text("options").map(|options| ("options", options)));
        ensure!(desired.values().all(|value| !value.is_empty()), "a field of a mount cannot be empty");
        let ensure = attributes.choice("ensure", &["defined", "present", "unmounted", "mounted", "absent"])?;
        if ensure.is_some() || !desired.is_empty() {
            desired.extend(
                ["dump", "pass"].into_iter().filter(|name| !attributes.has(name)).map(|name| (name, "0".into())),
            );
        }
        let format = Fstab(attributes.absolute_path("target")?.unwrap_or_else(|| PATH.into()));
        let entry = Entry { format, name: disk::normalized(&attributes.name("name")), ensure: None, desired };
        Ok(Self { entry, ensure, remounts: attributes.strict_flag("remounts")?.unwrap_or(true), state: "absent" })
    }

    fn is_mounted(&self, system: &System) -> Result<bool> {
        Ok(mounted(system)?.0.contains(&self.entry.name))
    }

    fn run(&self, words: &[&str]) -> Result<()> {
        Command::new(words).args([&self.entry.name]).run().map(drop)
    }
}

fn mounted(system: &System) -> Result<std::rc::Rc<Mounted>> {
    let point = |line: &str| Some(line.split_once(" on ")?.1.rsplit_once(" type ")?.0.into());
    system.prefetched("", || Ok(Mounted(Command::new(["mount"]).run()?.lines().filter_map(point).collect())))
}

fn instances(_: &Index, system: &System) -> Result<Vec<Resource>> {
    let (table, mounted) = (Table::read::<Fstab>(PATH)?, mounted(system)?);
    Ok(table.records().map(|mount| &mount.name).chain(&mounted.0).unique().map(|name| named("Mount", name)).collect())
}

impl Provider for Mount {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let mut properties = self.entry.read(system)?;
        self.state = match (properties.len() > 1, self.is_mounted(system)?) {
            (true, true) => "mounted",
            (true, false) => "unmounted",
            (false, true) => "ghost",
            (false, false) => "absent",
        };
        let is_defined = matches!(self.ensure, Some("defined" | "present")) && properties.len() > 1;
        let ensure =
            Property { satisfied: is_defined.then_some(true), ..Property::new("ensure", self.state, self.ensure) };
        properties.splice(..1, [ensure]);
        Ok(properties)
    }

    fn write(&mut self, property: &Property, _: &System) -> Result<()> {
        let must_unmount =
            matches!(self.ensure, Some("absent" | "unmounted")) && matches!(self.state, "mounted" | "ghost");
        if property.name == "ensure" && must_unmount { self.run(&["umount"]) } else { Ok(()) }
    }

    /// `mount` reads the table, so that comes first.
    fn flush(&mut self, system: &System) -> Result<()> {
        let is_kept = self.ensure != Some("absent");
        let properties = self.entry.read(system)?;
        if is_kept != (properties.len() > 1) || properties.iter().any(Property::differs) {
            self.entry.save(is_kept, system)?;
        }
        if self.ensure == Some("mounted") && !self.is_mounted(system)? { self.run(&["mount"]) } else { Ok(()) }
    }

    fn name(&self) -> Option<Str> {
        self.entry.name()
    }

    fn identity(&self) -> Option<Identity> {
        self.entry.identity()
    }

    fn generate(&mut self, catalog: &Index, system: &System) -> Result<Generated> {
        self.entry.generate(catalog, system)
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        require_tool("mount", system)
    }

    /// After the mounts above it, and before the files below it.
    fn automatic_edges(&self, catalog: &Index) -> Vec<AutomaticEdge> {
        let above = Path::new(self.entry.name.as_str()).ancestors().skip(1).filter_map(Path::to_str);
        let inside = format!("{}/", self.entry.name);
        let files = catalog
            .of_type("File")
            .filter(|_| !catalog.catalog.is_of_puppet_3())
            .filter(|file| disk::normalized(&Attributes::of(file).name("path")).starts_with(&inside));
        let files = files.map(|file| AutomaticEdge { relation: Relation::Before, reference: file.reference() });
        above.map(|path| AutomaticEdge::require("Mount", path)).chain(files).collect()
    }

    fn refreshes(&self) -> Refreshes {
        Refreshes::OnEventsAndOwnChanges
    }

    fn refresh(&mut self, system: &System) -> Result<()> {
        // Putting what is already mounted into the table is no reason to disturb it.
        let is_only_noted = self.state == "ghost" && matches!(self.ensure, Some("defined" | "present"));
        if is_only_noted
            || self.entry.desired.get("fstype").is_some_and(|kind| kind == "swap")
            || !self.is_mounted(system)?
        {
            Ok(())
        } else if self.remounts {
            self.run(&["mount", "-o", "remount"])
        } else {
            self.run(&["umount"]).and_then(|()| self.run(&["mount"]))
        }
    }
}

impl Format for Fstab {
    const DEFAULT_TARGET: Option<&str> = Some(PATH);

    fn parse(text: &str, _: &str) -> Vec<Line> {
        each_line(text, |line| {
            let mut words = line.split_whitespace();
            let [device, point] = [words.next()?, words.next()?].map(|word| word.replace("\\040", " "));
            let [kind, options, dump] = [(); 3].map(|()| words.next().unwrap_or_default());
            let values = [&device, kind, options, dump, &words.join("\t")];
            Some(Record::line(&disk::normalized(&point), FIELDS.into_iter().zip(values)))
        })
    }

    fn render(mount: &Record) -> Result<String> {
        let [device, point] = [mount.required("device")?, &mount.name].map(|text| text.replace(' ', "\\040"));
        let is_new = !mount.fields.contains_key("fstype");
        let kind = if is_new { mount.required("fstype")? } else { mount.get("fstype") };
        let has_later_fields = !mount.get("dump").is_empty();
        let options =
            if mount.get("options").is_empty() && has_later_fields { "defaults" } else { mount.get("options") };
        Ok([&device, &point, kind, options, mount.get("dump"), mount.get("pass")].join("\t"))
    }

    fn target(&self) -> Result<Str> {
        Ok(self.0.clone())
    }
}
