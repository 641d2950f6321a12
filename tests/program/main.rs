//! Tests that run the program. They share one binary, as each binary costs a link.

#[path = "../common/mod.rs"]
mod common;
mod fakes;
mod sandbox;

mod behaviour;
mod c_harness;
mod campaign;
mod campaign_base;
mod campaign_causes;
mod campaign_folders;
mod campaign_generated;
mod campaign_inputs;
mod campaign_migration;
mod campaign_mishaps;
mod campaign_reach;
mod campaign_reports;
mod campaign_results;
mod campaign_retest;
mod campaign_sources;
mod campaign_targets;
mod campaign_users_data;
mod campaign_verdicts;
mod cli;
mod cli_damage;
mod cli_errors;
mod cli_files;
mod cli_reduce;
mod cli_reduce_invalid;
mod cli_shrink;
mod findings;
mod generate;
mod interpreter;
mod layouts;
mod live_calls;
mod scenes;
mod sources;
mod suites;
mod vulkan;
mod vulkan_drivers;
