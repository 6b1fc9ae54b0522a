//! The `kde` command.

fn main() {}
