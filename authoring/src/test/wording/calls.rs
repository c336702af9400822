//! Puppet's words for a call that a function does not take.

use itertools::Itertools;
use kukla_compiler::types::{Size, Type};
use kukla_compiler::values::{Arity, Signature};
use kukla_model::Value;

use super::mismatch::{self, Fault, Mismatch, Step};

pub fn refused(function: &str, signatures: &[Signature], arguments: &[Value], block: Option<&Arity>) -> Option<String> {
    let mut reasons: Vec<_> = signatures.iter().map(|signature| with_arguments(signature, arguments)).collect();
    if reasons.iter().any(Vec::is_empty) {
        let of_blocks: Vec<_> = signatures.iter().map(|it| with_block(it, block)).collect::<Option<_>>()?;
        let is_blocks_fault = of_blocks.iter().all(|it| !it.is_empty());
        for (reason, of_block) in reasons.iter_mut().zip(of_blocks) {
            if is_blocks_fault || reason.is_empty() {
                *reason = of_block;
            }
        }
    }
    if let Some(only) = mismatch::merged(&reasons) {
        return Some(format!("'{function}' {only}"));
    }
    let rejections =
        |indent, reasons: &[Mismatch]| reasons.iter().map(|it| format!("\n{indent}rejected: {it}")).join("");
    Some(match (signatures, &reasons[..]) {
        ([only], [reasons]) => format!("'{function}' expects ({}){}", usage(only), rejections("  ", reasons)),
        _ => {
            let listed = |(it, reasons): (_, &Vec<_>)| format!("\n  ({}){}", usage(it), rejections("    ", reasons));
            let all = signatures.iter().zip(&reasons).map(listed).join("");
            format!("The function '{function}' was called with arguments it does not accept. It expects one of:{all}")
        }
    })
}

pub fn miscounted(expected: &Arity, given: usize) -> Mismatch {
    let expected = Size { from: i64::try_from(*expected.start()).ok(), to: i64::try_from(*expected.end()).ok() };
    Mismatch { path: Vec::new(), fault: Fault::Count { expected, actual: Size::of(given) } }
}

fn with_arguments(signature: &Signature, arguments: &[Value]) -> Vec<Mismatch> {
    let counts = signature.required..=if signature.repeats { usize::MAX } else { signature.parameters.len() };
    if !counts.contains(&arguments.len()) {
        return vec![miscounted(&counts, arguments.len())];
    }
    match signature.first_misfit(arguments) {
        Some(((name, expected), value)) => mismatch::of_value(expected, value, &[Step::Parameter(name.clone())]),
        None => Vec::new(),
    }
}

/// There are no words here for a block with the wrong parameters.
fn with_block(signature: &Signature, block: Option<&Arity>) -> Option<Vec<Mismatch>> {
    let fault = match (&signature.block, block) {
        _ if signature.takes_block(block) => return Some(Vec::new()),
        (None, _) => Fault::StrayBlock,
        (_, None) => Fault::MissingBlock,
        _ => return None,
    };
    Some(vec![Mismatch { path: Vec::new(), fault }])
}

fn usage(signature: &Signature) -> String {
    let Signature { parameters, required, repeats, block, needs_block } = signature;
    let parameter = |(position, (name, ty)): (usize, &(_, Type))| match ty {
        _ if *repeats && position + 1 == parameters.len() => {
            format!("{ty} {name}{}", if position < *required { '+' } else { '*' })
        }
        _ if position < *required => format!("{ty} {name}"),
        Type::Optional(Some(inner)) => format!("{inner} {name}?"),
        _ => format!("{ty} {name}?"),
    };
    let block = block.iter().filter(|_| !parameters.is_empty());
    let block = block.map(|ty| format!("{ty} block{}", if *needs_block { "" } else { "?" }));
    parameters.iter().enumerate().map(parameter).chain(block).join(", ")
}
