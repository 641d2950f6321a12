//! The `spirv-fuzz` program.

fn main() -> std::process::ExitCode {
    spirv_fuzz::cli::main()
}
