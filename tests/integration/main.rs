//! The whole product, tested from outside against real PostgreSQL and RabbitMQ. Run with `./dev test`.

mod broker;
mod chart;
mod cli;
mod configuration;
mod connections;
mod crashes;
mod delivery;
mod doctor;
mod enqueue;
mod http;
mod migrations;
mod monitoring;
mod resolve;
mod retries;
mod secrets;
mod support;
mod tls;
mod traces;
