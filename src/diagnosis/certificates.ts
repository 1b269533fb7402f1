// Reads and judges certificates, from a file or as a server showed them.
import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { HOST_LIMITS } from "../core/limits/host.ts";
import { someOf } from "../core/text.ts";
import { DAY_MS, duration, localTime, SECOND_MS } from "../core/units.ts";
import type { Host } from "../host/host.ts";
import { readText } from "./host-files.ts";
import type { Sources } from "./sources.ts";

/** ACME clients renew with a third of the life left, so one that gets this close was not renewed. */
const ENDING_MS = 14 * DAY_MS;
const ENDING_SHARE = 1 / 6;
const NAMES_SHOWN = 3;
/** A file with more is a store of trusted authorities, and nobody's chain. */
const CHAIN_AT_MOST = 8;

const PEM = /-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----/g;
const TRUST_STORES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
];

/** The system's trusted authorities, as PEM. */
export function readTrustedRoots(host: Host): string | undefined {
  return TRUST_STORES.map(host.read).find(Boolean);
}

/** The chain in a PEM file, its own certificate first. None if the file is closed, as one that holds a key is. */
export async function readCertificates(sources: Sources, path: string): Promise<X509Certificate[]> {
  const blocks = (await readText(sources, path, HOST_LIMITS.smallFileBytes))?.text?.match(PEM) ?? [];
  try {
    return blocks.length > CHAIN_AT_MOST ? [] : blocks.map((block) => new X509Certificate(block));
  } catch {
    return [];
  }
}

export function namesOf({ subjectAltName = "", subject = "" }: X509Certificate): string[] {
  const alternatives = subjectAltName.match(/(?<=(?:^|, )(?:DNS|IP Address):)[^,]+/g);
  return alternatives ?? subject.match(/(?<=^CN=).+/m) ?? [];
}

export function coversName(certificate: X509Certificate, name: string): boolean {
  return (isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name)) !== undefined;
}

/** `certificate for a.example, b.example` */
export function describeCertificate(certificate: X509Certificate): string {
  const names = namesOf(certificate);
  return names.length > 0
    ? `certificate for ${someOf(names.slice(0, NAMES_SHOWN), names.length)}`
    : "certificate";
}

export interface Dates {
  readonly standing: "valid" | "ending" | "invalid";
  /** Follows the certificate's description: `expired 2d ago, on …`. */
  readonly text: string;
}

export function judgeDates({ validFrom, validTo }: X509Certificate, nowMs: number): Dates {
  const [fromMs, toMs] = [Date.parse(validFrom), Date.parse(validTo)];
  const span = duration(Math.abs(toMs - nowMs) / SECOND_MS);
  if (toMs < nowMs) return { standing: "invalid", text: `expired ${span} ago, on ${localTime(toMs)}` };
  if (fromMs > nowMs) {
    return {
      standing: "invalid",
      text: `is not valid until ${localTime(fromMs)}, unless this host's clock is behind`,
    };
  }
  return toMs - nowMs < Math.min(ENDING_MS, (toMs - fromMs) * ENDING_SHARE)
    ? { standing: "ending", text: `expires in ${span}, on ${localTime(toMs)}` }
    : { standing: "valid", text: `is valid until ${localTime(toMs).slice(0, 10)}` };
}

/** What is wrong with the certificates that follow the first. */
export function judgeChain(chain: readonly X509Certificate[], nowMs: number): string[] {
  const [own, second] = chain;
  if (!own || !second) return [];
  if (second.issuer === own.subject && own.issuer !== second.subject) {
    return ["its chain is in the wrong order: the server's own certificate must come first"];
  }
  const { standing, text } = judgeDates(second, nowMs);
  return standing === "invalid" && own.issuer === second.subject
    ? [`its issuer's ${describeCertificate(second)} ${text}`]
    : [];
}

/** What is true of a certificate file, in sentences, faults first. None if it holds no certificate that can be read. */
export async function judgeCertificateFile(sources: Sources, path: string, name?: string): Promise<string[]> {
  const chain = await readCertificates(sources, path);
  const [own] = chain;
  if (!own) return [];
  const { standing, text } = judgeDates(own, Date.now());
  const subject = `the ${describeCertificate(own)}`;
  const flaws = [
    ...judgeChain(chain, Date.now()),
    ...(name && !coversName(own, name) ? [`${subject} does not cover ${name}`] : []),
  ];
  const dates = `${subject} ${text}`;
  return (standing === "valid" ? [...flaws, dates] : [dates, ...flaws]).map((fact) => `${path}: ${fact}`);
}
