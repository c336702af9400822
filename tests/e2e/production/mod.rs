//! The promises that span every command: secrets stay secret, files open as people save them, and faults lose nothing.

mod faults;
mod released;
mod saved_files;
mod secrets;
mod state;
