//! Lowers conditions, loops, jumps and rescues.

use kukla_model::settings::Dialect;
use ruby_prism::{ArgumentsNode, BeginNode, CaseNode, ElseNode, IfNode, Node as Syntax, StatementsNode};

use super::{Lowered, Lowerer, lower_as};
use crate::interpreter::class::Class;
use crate::interpreter::methods;
use crate::interpreter::tree::{Begin, Callee, Case, CodeKind, Node, Rescue, Role, Target};

impl Lowerer<'_> {
    pub(super) fn control(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_if_node(node) => self.branches(node)?,
            as_unless_node(node) => {
                let branch = (self.node(&node.predicate())?, self.otherwise(node.else_clause())?);
                Node::If(vec![branch], Box::new(self.statements(node.statements())?))
            },
            as_and_node(node) => Node::And(Box::new((self.node(&node.left())?, self.node(&node.right())?))),
            as_or_node(node) => Node::Or(Box::new((self.node(&node.left())?, self.node(&node.right())?))),
            as_case_node(node) => self.case(&node)?,
            as_defined_node(node) => self.defined(&node.value())?,
        });
        self.repetition(syntax)
    }

    fn repetition(&mut self, syntax: &Syntax<'_>) -> Lowered {
        lower_as!(syntax, {
            as_while_node(node) => {
                let condition = self.node(&node.predicate())?;
                self.repeat(condition, node.statements(), node.is_begin_modifier())?
            },
            as_until_node(node) => {
                let negated = vec![(self.node(&node.predicate())?, Node::Bool(false))];
                self.repeat(Node::If(negated, Box::new(Node::Bool(true))), node.statements(), node.is_begin_modifier())?
            },
            as_for_node(node) => {
                let (target, collection) = (self.target(&node.index())?, self.node(&node.collection())?);
                let items = self.method_call(collection, "each", Vec::new())?;
                Node::For(Box::new((target, items, self.statements(node.statements())?)))
            },
            as_break_node(node) => Node::Break(self.jump_value(node.arguments())?),
            as_next_node(node) => Node::Next(self.jump_value(node.arguments())?),
            as_return_node(node) => {
                self.check_return()?;
                Node::Return(self.jump_value(node.arguments())?)
            },
            as_begin_node(node) => self.begin(&node)?,
            as_rescue_modifier_node(node) => {
                let (body, instead) = (self.node(&node.expression())?, self.node(&node.rescue_expression())?);
                let rescues = vec![Rescue { classes: vec![Node::Class(Class::StandardError)], target: Target::Nowhere, body: instead }];
                Node::Begin(Box::new(Begin { body, rescues, otherwise: None, ensure: Node::Nil }))
            },
        });
        self.assignment(syntax)
    }

    fn branches(&mut self, mut node: IfNode<'_>) -> Lowered {
        let mut branches = Vec::new();
        loop {
            branches.push((self.node(&node.predicate())?, self.statements(node.statements())?));
            let next = node.subsequent();
            match next.as_ref().and_then(Syntax::as_if_node) {
                Some(elsif) => node = elsif,
                None => return Ok(Node::If(branches, Box::new(self.otherwise(next.and_then(|n| n.as_else_node()))?))),
            }
        }
    }

    fn otherwise(&mut self, clause: Option<ElseNode<'_>>) -> Lowered {
        self.statements(clause.and_then(|clause| clause.statements()))
    }

    fn case(&mut self, node: &CaseNode<'_>) -> Lowered {
        let subject = node.predicate().map(|subject| self.node(&subject)).transpose()?;
        let branches = (node.conditions().iter().filter_map(|branch| branch.as_when_node()))
            .map(|branch| Ok((self.list(&branch.conditions())?, self.statements(branch.statements())?)))
            .collect::<Lowered<_>>()?;
        Ok(Node::Case(Box::new(Case { subject, branches, otherwise: self.otherwise(node.else_clause())? })))
    }

    fn repeat(&mut self, condition: Node, body: Option<StatementsNode<'_>>, tests_last: bool) -> Lowered {
        if tests_last {
            return Err(self.refuse("a loop that tests its condition last"));
        }
        Ok(Node::While { condition: Box::new(condition), body: Box::new(self.statements(body)?) })
    }

    fn jump_value(&mut self, arguments: Option<ArgumentsNode<'_>>) -> Lowered<Box<Node>> {
        let mut values = self.arguments(arguments)?;
        let is_several = values.len() > 1 || matches!(values.first(), Some(Node::Splat(_)));
        Ok(Box::new(if is_several { Node::Array(values) } else { values.pop().unwrap_or(Node::Nil) }))
    }

    /// In a file, any block may become a method.
    fn check_return(&self) -> Lowered<()> {
        let is_in_method = self.scopes.iter().any(|(kind, _)| matches!(kind, CodeKind::Method | CodeKind::Lambda));
        if is_in_method || self.is_file() { Ok(()) } else { Err(self.refuse("`return` outside a method")) }
    }

    fn begin(&mut self, node: &BeginNode<'_>) -> Lowered {
        let body = self.statements(node.statements())?;
        let mut rescues = Vec::new();
        for clause in std::iter::successors(node.rescue_clause(), |clause| clause.subsequent()) {
            let classes = self.list(&clause.exceptions())?;
            rescues.push(Rescue {
                classes: if classes.is_empty() { vec![Node::Class(Class::StandardError)] } else { classes },
                target: clause.reference().map_or(Ok(Target::Nowhere), |target| self.target(&target))?,
                body: self.statements(clause.statements())?,
            });
        }
        let otherwise = node.else_clause().map(|clause| self.statements(clause.statements())).transpose()?;
        let ensure = self.statements(node.ensure_clause().and_then(|clause| clause.statements()))?;
        Ok(Node::Begin(Box::new(Begin { body, rescues, otherwise, ensure })))
    }

    fn defined(&mut self, operand: &Syntax<'_>) -> Lowered {
        let answer = |text: &str| Node::String(text.into());
        Ok(match self.node(operand)? {
            Node::InstanceVariable(index) => {
                Node::If(vec![(Node::IsInstanceVariableSet(index), answer("instance-variable"))], Box::new(Node::Nil))
            }
            // Puppet 3's bare names are not methods.
            Node::Call(call)
                if let Callee::Defined(index) = call.callee
                    && (self.role, self.dialect) == (Role::Template, Dialect::Three)
                    && call.arguments.is_empty()
                    && !methods::is_inherited(&self.definitions[index], self.role) =>
            {
                self.bare_names.pop_if(|(last, _)| *last == index);
                Node::If(vec![(Node::IsMethodDefined(index), answer("method"))], Box::new(Node::Nil))
            }
            Node::Local(_) => answer("local-variable"),
            Node::Class(_) => answer("constant"),
            Node::Call(call) if matches!(call.callee, Callee::Function(_)) && call.arguments.is_empty() => {
                answer(if operand.as_call_node().is_some() { "method" } else { "constant" })
            }
            Node::String(_) | Node::And(_) | Node::Or(_) => answer("expression"),
            operand @ Node::Constant(_) => Node::Defined(Box::new(operand)),
            operand
                if self.is_file()
                    || matches!(&operand, Node::Call(call) if matches!(call.callee, Callee::Method(..))) =>
            {
                Node::Defined(Box::new(operand))
            }
            _ => return Err(self.refuse("`defined?` of something other than a variable")),
        })
    }
}
