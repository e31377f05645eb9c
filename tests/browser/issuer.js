// A real OIDC issuer on loopback, with new keys at each start. Its one argument is `Settings`, as JSON.
// It has its own pages, since those of oidc-provider load fonts from the internet.

import { createPrivateKey, generateKeyPairSync, randomUUID } from "node:crypto";
import http from "node:http";
import https from "node:https";
import process from "node:process";
import { text } from "node:stream/consumers";
import { URL, URLSearchParams } from "node:url";

import Provider from "oidc-provider";

/**
 * @typedef {object} Settings
 * @property {string} url
 * @property {import("oidc-provider").ClientMetadata} client
 * @property {Record<string, object>} people The claims of each subject.
 * @property {{ cert: string, key: string } | null} tls
 */

/** @type {Settings} */
const { url, client, people, tls } = JSON.parse(process.argv[2]);

const LOGIN_PAGE = `<!doctype html><title>Issuer</title><link rel="icon" href="data:,">
<main><form method="post"><label>Who are you? <input name="subject"></label></form></main>`;

// By way of PEM, since Node 20 can deadlock when it exports a newly generated key object as JWK.
const { privateKey } = generateKeyPairSync("rsa", {
  modulusLength: 2048,
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
});
const provider = new Provider(url, {
  clients: [client],
  jwks: { keys: [{ ...createPrivateKey(privateKey).export({ format: "jwk" }), kid: randomUUID() }] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ["email", "email_verified"], profile: ["preferred_username"], groups: ["groups"] },
  // Puts the claims in the ID token, and not only behind the userinfo endpoint.
  conformIdTokenClaims: false,
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  renderError: (context, error) => {
    context.body = error;
  },
});

/**
 * Signs in whoever is named, with consent to every scope. An unknown subject is denied.
 * @param {http.IncomingMessage} request
 * @param {http.ServerResponse} response
 */
async function logIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = new URLSearchParams(await text(request)).get("subject") ?? "";
  if (!Object.hasOwn(people, accountId)) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  const grant = new provider.Grant({ accountId, clientId: client.client_id });
  grant.addOIDCScope(String(params.scope));
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const serveProtocol = provider.callback();

/** @type {http.RequestListener} */
function serve(request, response) {
  if (!request.url?.startsWith("/interaction/")) {
    serveProtocol(request, response);
  } else if (request.method === "POST") {
    logIn(request, response);
  } else {
    response.setHeader("content-type", "text/html").end(LOGIN_PAGE);
  }
}

const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
server.listen(Number(new URL(url).port), "127.0.0.1", () => process.stdout.write("listening\n"));
