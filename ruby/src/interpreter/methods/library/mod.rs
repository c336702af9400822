//! Ruby's standard library and Puppet's helpers, as far as modules use them.
//!
//! Each file has a library's functions, and the methods of its objects. Those objects are the [`Instance`]s.

mod address;
mod big;
mod bytes;
mod digest;
mod escapes;
mod files;
mod helpers;
mod json;
mod paths;
mod random;
mod set;
mod string_io;
mod uri;
mod version;
mod yaml;

use std::cell::Cell;
use std::cmp::Ordering;

pub use big::{operate as big_operation, to_i as big_to_i};
pub use bytes::{joined as joined_bytes, of_byte};
pub use json::OBJECT as JSON;
use kukla_model::Str;
use num_bigint::BigInt;
pub use yaml::OBJECT as YAML;

use super::{ANY, Call, Kind, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, Vm, unsure};
use crate::interpreter::heap::IntoVal;
use crate::interpreter::value::{Marks, Object, Range, Val};

/// What code may `require`: libraries that change no method of the core. Their other parts need Ruby when reached.
const LIBRARIES: &str = "English base64 cgi cgi/util date digest digest/md5 digest/sha1 digest/sha2 erb etc fileutils \
    forwardable ipaddr json net/http net/https open-uri open3 openssl ostruct pathname psych puppet \
    puppet/parser/functions puppet/util puppet/util/json puppet/util/package resolv rubygems securerandom set shellwords \
    singleton socket stringio tempfile thread time timeout tmpdir uri uri/generic yaml zlib";

pub fn is_library(name: &str) -> bool {
    LIBRARIES.split(' ').any(|known| known == name)
}

pub const FUNCTIONS: &[Rows] = &[
    address::FUNCTIONS,
    bytes::BASE64,
    digest::FUNCTIONS,
    escapes::FUNCTIONS,
    files::FUNCTIONS,
    helpers::FUNCTIONS,
    json::FUNCTIONS,
    paths::FUNCTIONS,
    random::FUNCTIONS,
    set::FUNCTIONS,
    string_io::FUNCTIONS,
    uri::FUNCTIONS,
    version::FUNCTIONS,
    yaml::FUNCTIONS,
];

pub const CONSTANTS: &[Rows] = &[address::CONSTANTS, paths::CONSTANTS, version::CONSTANTS];

/// The methods of the libraries' objects, and those that libraries add to the core's.
pub(super) const METHODS: &[(&[Kind], Rows)] = {
    use Kind::*;
    &[
        (&[Address], address::ADDRESS),
        (&[Big], big::BIG),
        (&[Bytes], bytes::BYTES),
        (&[Bytes, String], bytes::ANY_STRING),
        (&[String], bytes::STRING),
        (&[String], escapes::STRING),
        (&[Array], bytes::ARRAY),
        (&[Array], escapes::ARRAY),
        (&[Digest], digest::DIGEST),
        (&[Iterator], helpers::ITERATOR),
        (&[PuppetModule], helpers::MODULE),
        (&[Settings], helpers::SETTINGS),
        (&[File], files::FILE),
        (&[LoadPath], paths::LOAD_PATH),
        (&[Path], paths::PATHNAME),
        (&[Path], files::PATHNAME),
        (&[Random], random::RANDOM),
        (&[Array], random::ARRAY),
        (&[Set], set::SET),
        (&[Array, Hash, Range, Enumerator, Set], set::ENUMERABLE),
        (&[StringIo], string_io::STRING_IO),
        (&[Uri], uri::URI),
        (&[Version], version::VERSION),
        (&[Vague], version::VAGUE),
        // Where what all objects do would be wrong for these.
        (&[Digest, File, Iterator, Random, StringIo], &[("dup clone freeze", ANY, |c| Err(c.odd()))]),
        (&[Bytes, Vague], &[("=~ dup clone", ANY, |c| Err(c.odd()))]),
    ]
};

pub(super) const KINDS: &[Kind] = {
    use Kind::*;
    &[
        Address,
        Big,
        Bytes,
        Digest,
        File,
        Iterator,
        Path,
        PuppetModule,
        Random,
        Set,
        Settings,
        StringIo,
        Uri,
        Vague,
        Version,
    ]
};

pub enum Instance<'a> {
    Address(address::Address),
    /// An integer beyond 64 bits.
    Big(BigInt),
    Bytes(bytes::Bytes),
    Digest(digest::Digest),
    /// A file that is open for reading, with what has not been read yet. None once it is closed.
    File(Cell<Option<String>>),
    Iterator(helpers::Iterator<'a>),
    LoadPath,
    Path(Str),
    PuppetModule {
        name: Str,
        path: Str,
    },
    Random(Box<random::Generator>),
    Set(Box<set::Set<'a>>),
    Settings,
    StringIo(string_io::StringIo),
    Uri(Box<uri::Uri>),
    Vague(version::Vague),
    Version(version::Version),
}

impl<'a> IntoVal<'a> for Instance<'a> {
    fn into_val(self, vm: &Vm<'a>) -> Val<'a> {
        vm.spend(8);
        vm.make(Object::Library(self))
    }
}

impl<'a> Val<'a> {
    pub fn as_library(self) -> Option<&'a Instance<'a>> {
        if let Self::Object(Object::Library(instance)) = self { Some(instance) } else { None }
    }
}

impl<'a> Instance<'a> {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Address(_) => Kind::Address,
            Self::Big(_) => Kind::Big,
            Self::Bytes(_) => Kind::Bytes,
            Self::Digest(_) => Kind::Digest,
            Self::File(_) => Kind::File,
            Self::Iterator(_) => Kind::Iterator,
            Self::LoadPath => Kind::LoadPath,
            Self::Path(_) => Kind::Path,
            Self::PuppetModule { .. } => Kind::PuppetModule,
            Self::Random(_) => Kind::Random,
            Self::Set(_) => Kind::Set,
            Self::Settings => Kind::Settings,
            Self::StringIo(_) => Kind::StringIo,
            Self::Uri(_) => Kind::Uri,
            Self::Vague(_) => Kind::Vague,
            Self::Version(_) => Kind::Version,
        }
    }

    /// `None` where only Ruby knows.
    pub fn class(&self) -> Option<Class> {
        Some(match self {
            Self::Address(_) => Class::Address,
            Self::Big(_) => Class::Integer,
            Self::Bytes(_) => Class::String,
            Self::Path(_) => Class::Pathname,
            Self::Set(_) => Class::Set,
            Self::StringIo(_) => Class::StringIo,
            Self::Vague(vague) => vague.class(),
            Self::Version(_) => Class::GemVersion,
            _ => return None,
        })
    }

    pub fn marks(&self) -> Option<&Marks> {
        if let Self::Set(set) = self { Some(&set.marks) } else { None }
    }

    /// The values that it holds. None if it can change without its marks being asked.
    pub fn parts(&self) -> Option<Vec<Val<'a>>> {
        match self {
            Self::Digest(_) | Self::File(_) | Self::Iterator(_) | Self::Random(_) | Self::StringIo(_) => None,
            Self::Set(set) => Some(set.members()),
            _ => Some(Vec::new()),
        }
    }

    /// Whether `===` is `include?`.
    pub fn has_members(&self) -> bool {
        matches!(self, Self::Address(_) | Self::Set(_))
    }

    /// `to_s`
    pub fn text(&self, vm: &Vm<'a>) -> Outcome<'a, Str> {
        match self {
            Self::Address(address) => Ok(address.to_string().into()),
            Self::Big(number) => Ok(number.to_string().into()),
            Self::Bytes(bytes) => bytes.as_ascii(),
            Self::Path(path) => Ok(path.clone()),
            Self::Uri(uri) => Ok(uri.to_string().into()),
            Self::Version(version) => Ok(version.text.clone()),
            _ => self.inspect(vm),
        }
    }

    pub fn inspect(&self, vm: &Vm<'a>) -> Outcome<'a, Str> {
        match self {
            Self::Address(address) => Ok(address.inspect().into()),
            Self::Big(_) => self.text(vm),
            Self::Path(path) => Ok(format!("#<Pathname:{path}>").into()),
            Self::Set(set) => set.inspect(vm),
            _ => Err(unsure("the text of a library's object")),
        }
    }

    /// What `each` yields.
    pub fn elements(&self) -> Outcome<'a, Vec<Val<'a>>> {
        match self {
            Self::Iterator(iterator) => Ok(iterator.items.clone()),
            Self::Set(set) => Ok(set.members()),
            _ => Err(unsure("the elements of a library's object")),
        }
    }

    /// `==`, where either is an instance.
    pub fn equal(a: Val<'a>, b: Val<'a>) -> Outcome<'a, bool> {
        let is_word = |value| matches!(value, Val::Nil | Val::Bool(_) | Val::Sym(_) | Val::Class(_));
        let known = match (a.as_library(), b.as_library()) {
            (Some(Self::Address(address)), _) => return Ok(address.compare(b)? == Some(Ordering::Equal)),
            _ if is_word(a) || is_word(b) => Some(false),
            (Some(Self::Bytes(_)), _) | (_, Some(Self::Bytes(_))) => bytes::equal(a, b),
            (Some(Self::Vague(vague)), None) => vague.equals(b),
            (None, Some(Self::Vague(vague))) => vague.equals(a),
            (Some(Self::Path(a)), Some(Self::Path(b))) => Some(a == b),
            (Some(Self::Set(a)), Some(Self::Set(b))) => Some(a.is_subset(b) && b.is_subset(a)),
            (Some(Self::Big(_)), None) | (None, Some(Self::Big(_)))
                if matches!((a, b), (Val::Str(_), _) | (_, Val::Str(_))) =>
            {
                Some(false)
            }
            _ => return Ok(Self::compare(a, b)? == Some(Ordering::Equal)),
        };
        known.ok_or_else(|| uncertain(a, b))
    }

    /// `<=>`, where either is an instance.
    pub fn compare(a: Val<'a>, b: Val<'a>) -> Outcome<'a, Option<Ordering>> {
        let known = match (a.as_library(), b.as_library()) {
            (Some(Self::Address(address)), _) => return address.compare(b),
            (Some(Self::Version(a)), Some(Self::Version(b))) => Some(a.compare(b)),
            (Some(Self::Vague(vague)), _) => vague.is_above(b).then_some(Ordering::Greater),
            (_, Some(Self::Vague(vague))) => vague.is_above(a).then_some(Ordering::Less),
            _ => big::as_big(a).zip(big::as_big(b)).map(|(a, b)| a.cmp(&b)),
        };
        known.map(Some).ok_or_else(|| uncertain(a, b))
    }

    /// The first elements of a range between two instances.
    pub fn range_elements(vm: &Vm<'a>, range: Range<'a>, most: usize) -> Outcome<'a, Vec<Val<'a>>> {
        match (range.first.as_library(), range.last.as_library()) {
            (Some(Self::Address(first)), Some(Self::Address(last))) if !range.is_exclusive => {
                first.up_to(vm, *last, most)
            }
            _ => Err(unsure("an iteration over this range")),
        }
    }
}

fn uncertain<'a>(a: Val<'a>, b: Val<'a>) -> Box<crate::interpreter::eval::Stop<'a>> {
    unsure(format!("a comparison of {} and {}", a.class_name(), b.class_name()))
}

impl<'a> Call<'a, '_> {
    /// Gives the call to Ruby unless the condition holds.
    pub fn require(&self, condition: bool) -> Outcome<'a, ()> {
        self.sure(condition.then_some(()))
    }

    /// For a string that its owner keeps, so that a change to it would show there.
    fn give_frozen(&self, text: Option<&str>) -> Outcome<'a> {
        Ok(text.map_or(Val::Nil, |text| self.vm.import(&text.into(), true)))
    }

    /// A value that was made from outside data, in which `undef` stands for `nil`.
    fn give_data(&self, data: &kukla_model::Value) -> Outcome<'a> {
        let converted = self.vm.is_puppet_3().then(|| crate::undef::from_ruby(data));
        Ok(self.vm.import(converted.as_ref().unwrap_or(data), false))
    }
}
