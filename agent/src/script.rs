//! Scripts that other people wrote, on any system.

use bstr::ByteSlice;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Without what shells choke on: a byte order mark, and Windows line ends. Only a script is changed.
pub fn for_unix(text: &[u8]) -> Vec<u8> {
    let script = unmarked(text);
    let is_foreign = script.len() < text.len() || script.starts_with(b"#!") && first_line(text).ends_with(b"\r");
    if is_foreign { script.replace("\r\n", "\n") } else { script.into() }
}

/// The program of a `#!` line and, as the kernel has it, the rest of the line as one argument.
pub fn interpreter(text: &[u8]) -> Vec<String> {
    let line = String::from_utf8_lossy(first_line(text).strip_prefix(b"#!").unwrap_or_default());
    line.trim().splitn(2, [' ', '\t']).map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect()
}

fn first_line(text: &[u8]) -> &[u8] {
    unmarked(text).split(|&byte| byte == b'\n').next().unwrap_or_default()
}

fn unmarked(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}
