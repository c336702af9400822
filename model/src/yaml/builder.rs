//! Builds values from the parser's events. An alias shares its anchor's value, so it costs nothing here; it is
//! counted all the same, because whoever walks the value later pays for every copy.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, Span, StrInput, StructureStyle, Tag};

use super::leniency::Space;
use super::scalar::{self, Scalar};
use super::{Document, Foreign, MAX_ALIAS_BYTES, MAX_DEPTH, Objects, YamlError};
use crate::{Hash, Str, Value};

type Result<T> = std::result::Result<T, YamlError>;

pub(super) struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    objects: Objects,
    anchors: HashMap<usize, Node>,
    alias_bytes: usize,
    keys: Vec<(Str, Range<usize>)>,
    /// The length of the byte order mark, which the parser does not see.
    skipped: usize,
    /// Where the last event began.
    mark: Marker,
    /// What the parser refused, if Ruby takes it for white space.
    pub refused_space: Option<Space>,
    /// Where the name of each anchor and alias so far ends.
    pub name_ends: Vec<usize>,
    /// Whether the node that is being read is inside brackets or braces.
    is_in_flow: bool,
}

/// A value with its height and size, as they would be with every alias written out.
#[derive(Clone)]
struct Node {
    value: Value,
    height: usize,
    bytes: usize,
}

impl Node {
    fn leaf(value: Value) -> Self {
        let bytes = size_of::<Value>() + value.as_str().map_or(0, str::len);
        Self { value, height: 0, bytes }
    }

    fn adopt(&mut self, child: Node) -> Value {
        self.height = self.height.max(child.height + 1);
        self.bytes = self.bytes.saturating_add(child.bytes);
        child.value
    }
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, objects: Objects) -> Self {
        let options = granit_parser::options! {
            emit_comments: false,
            emit_anchor_events: true,
            bom_inside_document_as_content: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
        };
        let body = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self {
            parser: Parser::new_from_str_with_options(body, options),
            objects,
            anchors: HashMap::new(),
            alias_bytes: 0,
            keys: Vec::new(),
            skipped: text.len() - body.len(),
            mark: Marker::new(0, 1, 0),
            refused_space: None,
            name_ends: Vec::new(),
            is_in_flow: false,
        }
    }

    pub fn document(&mut self) -> Result<Document> {
        let mut value = Value::Undef;
        loop {
            match self.next()?.0 {
                Event::StreamEnd { .. } | Event::DocumentEnd { .. } => {
                    return Ok(Document { value, keys: std::mem::take(&mut self.keys) });
                }
                event if event.is_node() => value = self.node(event, 0)?.value,
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        let next = self.parser.next_event();
        if let Some(Ok((Event::Anchor { .. } | Event::Alias { .. }, span))) = &next {
            self.name_ends.extend(span.byte_range().map(|range| self.skipped + range.end));
        }
        match next {
            // Ruby ends an anchor's name at any other character, and reads the rest as something else.
            Some(Ok((Event::Anchor { name, .. }, span))) => {
                if name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                    return self.next();
                }
                self.mark = span.start;
                Err(self.error("an anchor's name may have only letters, digits, `-` and `_`"))
            }
            Some(Ok((event, span))) => {
                self.mark = span.start;
                Ok((event, span))
            }
            Some(Err(error)) => {
                self.mark = *error.marker();
                self.refused_space = match error.kind() {
                    ErrorKind::CommentNotSeparated => Some(Space::Comment),
                    ErrorKind::TabInBlockIndentation if self.is_in_flow => Some(Space::Tabs),
                    _ => None,
                };
                Err(self.error(error.info()))
            }
            None => Err(self.error("the document ends too soon")),
        }
    }

    fn error(&self, message: impl Into<String>) -> YamlError {
        let offset = self.skipped + self.mark.byte_offset().unwrap_or(0);
        YamlError { message: message.into(), line: self.mark.line(), column: self.mark.col() + 1, offset }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Node> {
        self.check_depth(depth)?;
        crate::allowance::check_memory().map_err(|stop| self.error(stop.to_string()))?;
        let tag = event.tag().map(tag_name);
        let was_in_flow = self.is_in_flow;
        if let Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } = &event {
            self.is_in_flow |= matches!(style, StructureStyle::Flow);
        }
        let node = match &event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if was_in_flow && value.starts_with('?') => {
                return Err(self.error("a word in brackets starts with `?`, which Ruby takes for a key (quote it)"));
            }
            Event::Alias { anchor_id, .. } => return self.alias(*anchor_id, depth),
            Event::Scalar { value, style, .. } => Node::leaf(self.scalar(value, *style, tag.as_deref())?),
            Event::SequenceStart { .. } => self.sequence(tag.as_deref(), depth)?,
            Event::MappingStart { .. } => self.mapping(tag.as_deref(), depth)?,
            _ => return Err(self.error("expected a value")),
        };
        self.is_in_flow = was_in_flow;
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH { Err(self.error(format!("data is nested more than {MAX_DEPTH} deep"))) } else { Ok(()) }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Node> {
        let node = self.anchors.get(&anchor).cloned().ok_or_else(|| self.error("an alias is inside its own anchor"))?;
        self.check_depth(depth + node.height)?;
        self.alias_bytes = self.alias_bytes.saturating_add(node.bytes);
        if self.alias_bytes > MAX_ALIAS_BYTES {
            return Err(self.error(format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20)));
        }
        Ok(node)
    }

    fn sequence(&mut self, tag: Option<&str>, depth: usize) -> Result<Node> {
        self.check_class(tag)?;
        let (mut node, mut items) = (Node::leaf(Value::Undef), Vec::new());
        loop {
            match self.next()?.0 {
                Event::SequenceEnd { .. } => break,
                event => items.push(node.adopt(self.node(event, depth + 1)?)),
            }
        }
        node.value = match tag {
            Some("!omap" | "!!omap") => Value::hash_of(items.iter().filter_map(Value::as_hash).flatten().map(cloned)),
            _ => items.into(),
        };
        Ok(node)
    }

    fn mapping(&mut self, tag: Option<&str>, depth: usize) -> Result<Node> {
        self.check_class(tag)?;
        let (mut node, mut entries) = (Node::leaf(Value::Undef), Hash::default());
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                node.value = entries.into();
                return Ok(node);
            }
            let is_literal = event.tag().is_some_and(|tag| tag_name(tag) == "!!str");
            let key = node.adopt(self.node(event, depth + 1)?);
            let event = self.next()?.0;
            let is_list = matches!(event, Event::SequenceStart { .. });
            let value = node.adopt(self.node(event, depth + 1)?);
            if key.as_str() == Some("<<") && !is_literal && merge(&mut entries, &value, is_list) {
                continue;
            }
            let foreign = key.as_rich::<Foreign>().filter(|_| self.objects != Objects::Keep);
            let key = foreign.map(|foreign| foreign.text().clone().into()).unwrap_or(key);
            if let (0, Value::String(name), Some(range)) = (depth, &key, span.byte_range()) {
                self.keys.push((name.clone(), range.start + self.skipped..range.end + self.skipped));
            }
            entries.insert(key, value);
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value> {
        match tag {
            None if matches!(style, ScalarStyle::Plain { .. }) => self.plain(text),
            None | Some("!!str" | "!str" | "!ruby/string") => Ok(text.into()),
            Some("!!binary" | "!binary") => self.binary(text),
            Some("!!float" | "!float") => self.float(text),
            Some("!ruby/regexp") if self.objects == Objects::Keep => self.regex(text),
            Some("!ruby/sym" | "!ruby/symbol") => Ok(self.foreign(Foreign::Symbol(text.into()))),
            Some(_) => self.check_class(tag).and_then(|()| self.plain(text)),
        }
    }

    fn plain(&self, text: &str) -> Result<Value> {
        match scalar::resolve(text) {
            Scalar::Value(value) => Ok(value),
            Scalar::Foreign(foreign) => Ok(self.foreign(foreign)),
            Scalar::Object(class) if self.objects == Objects::Refuse => {
                Err(self
                    .error(format!("Tried to load unspecified class: {class} (quote the value to make it a string)")))
            }
            Scalar::Object(_) => Ok(self.foreign(Foreign::Time(text.into()))),
            Scalar::Text => Ok(text.into()),
            Scalar::Malformed => Err(self.error("a number has no digits (quote the value to make it a string)")),
        }
    }

    fn foreign(&self, foreign: Foreign) -> Value {
        match self.objects {
            Objects::Refuse | Objects::Keep => Value::rich(foreign),
            Objects::Flatten => foreign.text().clone().into(),
        }
    }

    fn regex(&self, text: &str) -> Result<Value> {
        let source = text.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).filter(|_| !text.contains('\n'));
        let regex = source.and_then(|source| crate::regex::Regex::cached(source).ok());
        regex.map(Value::Regex).ok_or_else(|| self.error("a regex must be valid, between slashes and without options"))
    }

    fn float(&self, text: &str) -> Result<Value> {
        match self.plain(text)? {
            Value::Int(number) => Ok((number as f64).into()),
            number @ Value::Float(_) => Ok(number),
            _ => text.parse::<f64>().map(Value::from).map_err(|_| self.error("a value tagged as a float is not one")),
        }
    }

    /// Ruby gives a string of bytes, which is text wherever the bytes allow.
    fn binary(&self, text: &str) -> Result<Value> {
        let encoded: String = text.chars().filter(|c| !c.is_whitespace() && *c != '=').collect();
        let bytes = base64::engine::general_purpose::STANDARD_NO_PAD.decode(encoded);
        let bytes = bytes.map_err(|_| self.error("a value tagged as binary is not Base64"))?;
        Ok(String::from_utf8(bytes).map_or_else(|error| Value::Binary(Arc::new(error.into_bytes())), Value::from))
    }

    /// Psych ignores the tags that it does not know, and its safe loader refuses those that name a Ruby class.
    fn check_class(&self, tag: Option<&str>) -> Result<()> {
        let class = match tag {
            None | Some("!ruby/object:Hash" | "!ruby/hash") => None,
            Some("!set" | "!!set") => Some("Psych::Set"),
            Some(tag) => tag.strip_prefix("!ruby/").map(|kind| kind.split_once(':').map_or(kind, |(_, class)| class)),
        };
        match class.filter(|_| self.objects != Objects::Flatten) {
            Some(class) => Err(self.error(format!("Tried to load unspecified class: {class}"))),
            None => Ok(()),
        }
    }
}

/// The tag with YAML's own namespace shortened to `!!`.
fn tag_name(tag: &Tag) -> String {
    let (handle, suffix) = tag.parts();
    format!("{handle}{suffix}").replacen("tag:yaml.org,2002:", "!!", 1)
}

fn cloned((key, value): (&Value, &Value)) -> (Value, Value) {
    (key.clone(), value.clone())
}

/// Applies a `<<` entry, unless its value is not made of mappings. It overrides the keys written before it, and the
/// first mapping of a list wins.
fn merge(entries: &mut Hash, value: &Value, is_list: bool) -> bool {
    let sources = value.as_array().filter(|_| is_list).unwrap_or(std::slice::from_ref(value));
    let Some(sources) = sources.iter().rev().map(Value::as_hash).collect::<Option<Vec<_>>>() else { return false };
    entries.extend(sources.into_iter().flatten().map(cloned));
    true
}
