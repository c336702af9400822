//! Which nodes compile.

use kukla_preview::compile_all::{Entry, Status};
use kukla_preview::text::count;

pub fn line(Entry { node, status }: &Entry) -> String {
    match status {
        Status::Compiled { environment, resources } => {
            format!("ok      {node} in {environment}: {}", count(*resources, "resource"))
        }
        Status::Failed { error } => format!("FAILED  {node}: {error}"),
    }
}
