//! The variables that an ERB template reads.

use super::{Outline, Role};

pub fn scan(outline: &mut Outline, text: &str) {
    let variable = pattern!(r#"\B@([a-z_]\w*)|\bscope(?:\.lookupvar\(?|\[)\s*['"]([\w:]+)"#);
    for tag in pattern!(r"(?s)<%[^%#].*?(?:%>|\z)").find_iter(text) {
        for name in variable.captures_iter(tag.as_str()).filter_map(|found| found.get(1).or(found.get(2))) {
            let range = tag.start() + name.start()..tag.start() + name.end();
            outline.add(Role::RendererVariable, name.as_str(), range, false);
        }
    }
}
