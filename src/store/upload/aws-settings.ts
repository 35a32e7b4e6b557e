/** Where the S3 client would do otherwise than the AWS command line with the same variables and files, this tells it how. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type * as Sdk from "@aws-sdk/client-s3";
import { parse } from "ini";
import { messageOf, UsageError } from "../../model/errors.js";
import { Proxies } from "../../producer/proxies.js";
import { StoreAgent } from "./agent.js";

type Section = Record<string, unknown>;

const TIMEOUTS = { connectionTimeout: 10_000, socketTimeout: 60_000 };

/** Amazon answers with a bucket's true region, and other stores seldom have any. */
const DEFAULT_REGION = "us-east-1";

export interface AwsSettings {
  client: Sdk.S3ClientConfig;
  /** Of a store that is not Amazon's. */
  endpoint: string | undefined;
}

export async function readAwsSettings(sdk: typeof Sdk): Promise<AwsSettings> {
  const { env } = process;
  const name = env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || undefined;
  const profile = readProfile(name ?? "default");
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || profile("region") || DEFAULT_REGION;
  // The client knows every place where an endpoint can be set.
  const endpoint = await new sdk.S3({ region, profile: name }).config.serviceConfiguredEndpoint?.();
  const style = profile("addressing_style");
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_SESSION_TOKEN } = env;
  const agent = agentFor(env.AWS_CA_BUNDLE || profile("ca_bundle"));
  const client: Sdk.S3ClientConfig = {
    region,
    profile: name,
    forcePathStyle: style === "path" || (!!endpoint && style !== "virtual"),
    // The client would let a named profile win over these.
    ...(accessKeyId &&
      secretAccessKey && { credentials: { accessKeyId, secretAccessKey, sessionToken: AWS_SESSION_TOKEN } }),
    requestHandler: { ...TIMEOUTS, httpAgent: agent, httpsAgent: agent },
  };
  return { client, endpoint };
}

/** The settings nested under `s3` count as the profile's own. */
function readProfile(name: string): (key: string) => string | undefined {
  const sectionOf = (variable: string, file: string, title: string): Section | undefined => {
    const path = process.env[variable]?.replace(/^~(?=\/)/, homedir()) || join(homedir(), ".aws", file);
    const sections: Section = existsSync(path) ? parse(readFileSync(path, "utf8")) : {};
    // The parser nests a title at each dot.
    return title.split(".").reduce((outer: Section | undefined, part) => outer?.[part] as Section, sections);
  };
  const profile = {
    ...(name === "default" && sectionOf("AWS_CONFIG_FILE", "config", name)),
    ...sectionOf("AWS_CONFIG_FILE", "config", `profile ${name}`),
    ...sectionOf("AWS_SHARED_CREDENTIALS_FILE", "credentials", name),
  };
  return (key) => (typeof profile[key] === "string" ? profile[key] : undefined);
}

/** The command line obeys `HTTP_PROXY` too, and not `all_proxy`. */
function agentFor(bundle: string | undefined): StoreAgent {
  const { http_proxy, HTTP_PROXY, https_proxy, HTTPS_PROXY, no_proxy, NO_PROXY } = process.env;
  const variables = { http_proxy: http_proxy || HTTP_PROXY, https_proxy, HTTPS_PROXY, no_proxy, NO_PROXY };
  return new StoreAgent(new Proxies(variables), bundle ? readBundle(bundle) : undefined);
}

function readBundle(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch (error) {
    throw new UsageError(`the AWS settings name the CA bundle ${path}, which cannot be read: ${messageOf(error)}`);
  }
}
