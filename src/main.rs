fn main() -> std::process::ExitCode {
    emberlens::cli::main()
}
