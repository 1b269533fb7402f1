// Reads and judges certificates, from a file or as a server showed them.
import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { someOf } from "../core/text.ts";
import { DAY_MS, duration, localTime, SECOND_MS } from "../core/units.ts";
import { type GuardedCall, type Host, readGuarded } from "../host/host.ts";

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
export async function readCertificates(call: GuardedCall, path: string): Promise<X509Certificate[]> {
  const blocks = (await readGuarded(call, path))?.match(PEM) ?? [];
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

/** What is true of a certificate file, in sentences, faults first. None if it holds no certificate that can be read. */
export async function judgeCertificateFile(
  call: GuardedCall,
  path: string,
  name?: string,
): Promise<string[]> {
  const chain = await readCertificates(call, path);
  const [own, issuer] = chain;
  if (!own) return [];
  const dated = chain.map((certificate) => ({ certificate, ...judgeDates(certificate, Date.now()) }));
  const sentences = (kept: typeof dated): string[] =>
    kept.map(({ certificate, text }) => `${path}: the ${describeCertificate(certificate)} ${text}`);
  return [
    ...sentences(dated.filter(({ standing }) => standing !== "valid")),
    ...(name && !coversName(own, name)
      ? [`${path}: the ${describeCertificate(own)} does not cover ${name}`]
      : []),
    ...(issuer && issuer.issuer === own.subject && own.issuer !== issuer.subject
      ? [`${path}: its chain is in the wrong order, for the server's own certificate must come first`]
      : []),
    ...sentences(dated.slice(0, 1).filter(({ standing }) => standing === "valid")),
  ];
}
