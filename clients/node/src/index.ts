export { ApiClient, fromApi } from "./api.js";
export { DatabaseClient, type Execute } from "./database.js";
export { fromDrizzle, fromKysely, fromPg, fromPostgres, fromPrisma } from "./drivers.js";
export type { Endpoint, EndpointSettings, EndpointWithSecret, Endpoints, Health, NewEndpoint, PortalLink } from "./endpoints.js";
export * from "./errors.js";
export type { PublishOptions, Published } from "./events.js";
export type { ApiOptions } from "./http.js";
export type * from "./types.js";
