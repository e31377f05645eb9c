/// A worker allocates for every attempt, on one thread, and frees on another. The system's allocator does that slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sendproof::Program::new().run()
}
