fn main() -> std::process::ExitCode {
    sendproof::Program::new().run()
}
