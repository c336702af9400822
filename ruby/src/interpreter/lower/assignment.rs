//! Lowers assignments and parameter lists.

use kukla_model::Str;
use ruby_prism::{ArgumentsNode, ConstantId, MatchWriteNode, Node as Syntax, NodeList, ParametersNode};

use super::{Lowered, Lowerer, lower_as, name};
use crate::interpreter::tree::{Begin, Node, Operator, Parameters, Target};

impl Lowerer<'_> {
    pub(super) fn assignment(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_local_variable_write_node(n) => Node::Assign(self.local(&n.name(), n.depth())?, self.boxed(&n.value())?),
            as_instance_variable_write_node(n) => Node::Assign(self.instance(&n.name()), self.boxed(&n.value())?),
            as_global_variable_write_node(n) => Node::Assign(Target::Global(self.global(&n.name())?), self.boxed(&n.value())?),
            as_multi_write_node(n) => Node::Assign(self.several(&n.lefts(), n.rest(), &n.rights())?, self.boxed(&n.value())?),
            as_match_write_node(n) => self.named_captures(&n)?,
        });
        match self.update(syntax)? {
            Some((target, operator, value)) => Ok(Node::Update(target, operator, self.boxed(&value)?)),
            None => self.literal(syntax),
        }
    }

    fn update<'p>(&mut self, syntax: &Syntax<'p>) -> Lowered<Option<(Target, Operator, Syntax<'p>)>> {
        use Operator::{And, Or};
        lower_as!(syntax, {
            as_local_variable_or_write_node(n) => Some((self.local(&n.name(), n.depth())?, Or, n.value())),
            as_local_variable_and_write_node(n) => Some((self.local(&n.name(), n.depth())?, And, n.value())),
            as_local_variable_operator_write_node(n) => {
                Some((self.local(&n.name(), n.depth())?, self.operator(&n.binary_operator())?, n.value()))
            },
            as_instance_variable_or_write_node(n) => Some((self.instance(&n.name()), Or, n.value())),
            as_instance_variable_and_write_node(n) => Some((self.instance(&n.name()), And, n.value())),
            as_instance_variable_operator_write_node(n) => {
                Some((self.instance(&n.name()), self.operator(&n.binary_operator())?, n.value()))
            },
            as_call_or_write_node(n) => Some((self.attribute(n.receiver(), &n.read_name(), &n.write_name())?, Or, n.value())),
            as_call_operator_write_node(n) => {
                let target = self.attribute(n.receiver(), &n.read_name(), &n.write_name())?;
                Some((target, self.operator(&n.binary_operator())?, n.value()))
            },
            as_index_or_write_node(n) => Some((self.index(n.receiver(), n.arguments())?, Or, n.value())),
            as_index_and_write_node(n) => Some((self.index(n.receiver(), n.arguments())?, And, n.value())),
            as_index_operator_write_node(n) => {
                Some((self.index(n.receiver(), n.arguments())?, self.operator(&n.binary_operator())?, n.value()))
            },
        });
        Ok(None)
    }

    pub(super) fn operator(&self, id: &ConstantId<'_>) -> Lowered<Operator> {
        self.method(&name(id)).map(Operator::Method)
    }

    fn local(&self, id: &ConstantId<'_>, depth: u32) -> Lowered<Target> {
        self.slot(&name(id), depth).map(Target::Local)
    }

    /// Ruby's own globals do more than hold a value.
    pub(super) fn global(&self, id: &ConstantId<'_>) -> Lowered<Str> {
        let name = name(id);
        let is_plain = name[1..].starts_with(|c: char| c.is_ascii_lowercase()) && !name.starts_with("$std");
        if is_plain || name == "$?" { Ok(name) } else { Err(self.refuse(format!("the variable `{name}`"))) }
    }

    fn instance(&mut self, id: &ConstantId<'_>) -> Target {
        if self.is_file() { self.field(name(id)) } else { Target::InstanceVariable(self.instance_variable(id)) }
    }

    fn attribute(
        &mut self,
        receiver: Option<Syntax<'_>>,
        reader: &ConstantId<'_>,
        writer: &ConstantId<'_>,
    ) -> Lowered<Target> {
        Ok(Target::Attribute(Box::new((
            self.optional(receiver)?,
            self.method(&name(reader))?,
            self.method(&name(writer))?,
        ))))
    }

    fn index(&mut self, receiver: Option<Syntax<'_>>, arguments: Option<ArgumentsNode<'_>>) -> Lowered<Target> {
        let receiver = self.optional(receiver)?;
        match <[Node; 1]>::try_from(self.arguments(arguments)?) {
            Ok([key]) => Ok(Target::Index(Box::new((receiver, key)))),
            Err(_) => Err(self.refuse("an update with several indexes")),
        }
    }

    pub(super) fn target(&mut self, syntax: &Syntax<'_>) -> Lowered<Target> {
        lower_as!(syntax, {
            as_local_variable_target_node(n) => self.local(&n.name(), n.depth())?,
            as_instance_variable_target_node(n) => self.instance(&n.name()),
            as_multi_target_node(n) => self.nested(|lowerer| lowerer.several(&n.lefts(), n.rest(), &n.rights()))?,
            as_splat_node(n) => n.expression().map_or(Ok(Target::Nowhere), |inner| self.target(&inner))?,
            as_implicit_rest_node(_) => Target::Nowhere,
            as_required_parameter_node(n) => self.parameter(Some(n.name()).filter(|_| !n.is_repeated_parameter()))?,
            as_rest_parameter_node(n) => self.parameter(n.name())?,
            as_keyword_rest_parameter_node(n) => self.parameter(n.name())?,
            as_block_parameter_node(n) => self.parameter(n.name())?,
        });
        Err(self.refuse_syntax(syntax))
    }

    fn parameter(&self, id: Option<ConstantId<'_>>) -> Lowered<Target> {
        id.map_or(Ok(Target::Nowhere), |id| self.local(&id, 0))
    }

    fn several(
        &mut self,
        leading: &NodeList<'_>,
        rest: Option<Syntax<'_>>,
        trailing: &NodeList<'_>,
    ) -> Lowered<Target> {
        Ok(Target::Several(Box::new(self.positional(leading, rest, trailing)?)))
    }

    fn positional(
        &mut self,
        leading: &NodeList<'_>,
        rest: Option<Syntax<'_>>,
        trailing: &NodeList<'_>,
    ) -> Lowered<Parameters> {
        Ok(Parameters {
            leading: leading.iter().map(|target| self.target(&target)).collect::<Lowered<_>>()?,
            rest: rest.map(|target| self.target(&target)).transpose()?,
            trailing: trailing.iter().map(|target| self.target(&target)).collect::<Lowered<_>>()?,
            ..Parameters::default()
        })
    }

    pub(super) fn parameters(&mut self, list: Option<ParametersNode<'_>>) -> Lowered<Parameters> {
        let Some(list) = list else { return Ok(Parameters::default()) };
        let mut parameters = self.positional(&list.requireds(), list.rest(), &list.posts())?;
        for optional in list.optionals().iter().filter_map(|optional| optional.as_optional_parameter_node()) {
            parameters.optional.push((self.local(&optional.name(), 0)?, self.node(&optional.value())?));
        }
        for keyword in &list.keywords() {
            let (id, default) =
                match (keyword.as_required_keyword_parameter_node(), keyword.as_optional_keyword_parameter_node()) {
                    (Some(required), _) => (required.name(), None),
                    (_, Some(optional)) => (optional.name(), Some(self.node(&optional.value())?)),
                    _ => return Err(self.refuse_syntax(&keyword)),
                };
            parameters.keywords.push((name(&id), self.local(&id, 0)?, default));
        }
        parameters.other_keywords = list.keyword_rest().map(|rest| self.target(&rest)).transpose()?;
        parameters.block = list.block().map(|block| self.target(&block)).transpose()?;
        Ok(parameters)
    }

    /// `/(?<name>...)/ =~ text` sets the local variable `name`.
    fn named_captures(&mut self, node: &MatchWriteNode<'_>) -> Lowered {
        let test = self.call(&node.call())?;
        let mut assignments = Vec::new();
        for target in node.targets().iter().filter_map(|target| target.as_local_variable_target_node()) {
            let group = self.last_match_part("[]", vec![Node::Symbol(name(&target.name()))])?;
            assignments.push(Node::Assign(self.local(&target.name(), target.depth())?, Box::new(group)));
        }
        let ensure = Node::Sequence(assignments);
        Ok(Node::Begin(Box::new(Begin { body: test, rescues: Vec::new(), otherwise: None, ensure })))
    }
}
