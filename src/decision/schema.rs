//! Stand-ins for public types in the OpenAPI document, so that utoipa's version is no part of our Rust API.

use super::{State, Status};

/// Declares `$schema`, which describes the enum `$codes` under that enum's name.
macro_rules! code_schema {
    ($schema:ident, $codes:ident, $description:literal) => {
        pub(crate) enum $schema {}

        impl utoipa::PartialSchema for $schema {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let codes = $codes::ALL.iter().map(|code| code.as_str());
                let text = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                text.description(Some($description)).enum_values(Some(codes)).into()
            }
        }

        impl utoipa::ToSchema for $schema {
            fn name() -> std::borrow::Cow<'static, str> {
                stringify!($codes).into()
            }
        }
    };
}
pub(crate) use code_schema;

code_schema!(StateSchema, State, "Where an intent stands. The first five are open, the rest closed.");
code_schema!(StatusSchema, Status, "What a piece of evidence says.");
