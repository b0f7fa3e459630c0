/// Reading allocates on one thread and frees on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    (emberlens::cli::main(&std::env::args_os().collect::<Vec<_>>()) as u8).into()
}
