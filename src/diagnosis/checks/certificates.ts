import type { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { groupBy } from "../../core/collections.ts";
import { localTime } from "../../core/units.ts";
import {
  coversName,
  describeCertificate,
  judgeChain,
  judgeDates,
  namesOf,
  readCertificates,
} from "../certificates.ts";
import { type Check, call, type Observation } from "../check.ts";
import type { Look } from "../look.ts";
import type { MappedService } from "../services/map.ts";

export const ASKED_ABOUT_CERTIFICATES = /\b(cert\w*|tls|ssl|https|expired?|x509|let'?s ?encrypt)\b/i;

/** Debian's placeholder, which nobody trusts anyway. */
const PLACEHOLDER = /snakeoil/;

/** Those that a service's configuration names. One that merely lies on the disk may be long out of use. */
export async function certificatePathsOf(service: MappedService): Promise<string[]> {
  const { files } = await service.configuration();
  return files
    .filter(({ kind, path }) => kind === "certificate" && !PLACEHOLDER.test(path))
    .map(({ path }) => path);
}

/** Says so if the service's configuration names a later certificate for the same names than the one that it serves. */
export async function findRenewal(
  look: Look,
  service: MappedService,
  served: X509Certificate,
): Promise<string | undefined> {
  for (const path of await certificatePathsOf(service)) {
    const [own] = await readCertificates(look, path);
    if (
      !own ||
      own.fingerprint256 === served.fingerprint256 ||
      !namesOf(own).some((name) => namesOf(served).includes(name))
    )
      continue;
    if (Date.parse(own.validTo) <= Date.parse(served.validTo)) continue;
    return `${path} holds a newer one, valid until ${localTime(own.validTo)}, which ${service.name} has not read: reload or restart it`;
  }
  return undefined;
}

/** Says so if the question is about a name's certificate, and none of the service's covers that name. */
export async function findUncovered(look: Look, service: MappedService): Promise<string | undefined> {
  const { text, names } = look.about;
  const name = ASKED_ABOUT_CERTIFICATES.test(text) && names.find((one) => !isIP(one) && one !== "localhost");
  const paths = name ? await certificatePathsOf(service) : [];
  const chains = await Promise.all(paths.map((path) => readCertificates(look, path)));
  const first = chains[0]?.[0];
  if (!name || !first || chains.some(([own]) => !own || coversName(own, name))) return undefined;
  return `no certificate of ${service.name} covers ${name}: ${paths[0]} is the ${describeCertificate(first)}`;
}

export const certificates: Check = {
  name: "certificates",
  async run(look) {
    const { about, nowMs } = look;
    const running = (await look.services()).filter(({ pids }) => pids.length > 0);
    const used = running.map(async (service) =>
      (await certificatePathsOf(service)).map((path) => ({ path, user: service.name })),
    );
    const asked = about.paths
      .filter((path) => /\.(pem|crt|cer)$/.test(path))
      .map((path) => ({ path, user: "" }));
    const isAsked = ASKED_ABOUT_CERTIFICATES.test(about.text);

    const judged = [...groupBy([...(await Promise.all(used)).flat(), ...asked], ({ path }) => path)].map(
      async ([path, uses]): Promise<Observation[]> => {
        const chain = await readCertificates(look, path);
        const [own] = chain;
        if (!own) return [];
        const { standing, text } = judgeDates(own, nowMs);
        const users = uses.flatMap(({ user }) => user || []);
        const flaws = judgeChain(chain, nowMs);
        const title = `The ${describeCertificate(own)} ${standing === "valid" && flaws.length > 0 ? "has a broken chain" : text}`;
        if (standing === "valid" && flaws.length === 0)
          return isAsked || users.length === 0 ? [{ note: `${title} (${path})` }] : [];
        return [
          {
            id: `certificate:${path}`,
            severity: standing === "invalid" ? "critical" : "warning",
            title,
            evidence: [users.length > 0 ? `${path}, used by ${users.join(", ")}` : path, ...flaws],
            next: path.startsWith("/etc/letsencrypt/")
              ? call("service_status", { name: "certbot" })
              : users[0]
                ? call("service_status", { name: users[0] })
                : call("get_file_content", { path }),
            isAsked,
          },
        ];
      },
    );
    return (await Promise.all(judged)).flat();
  },
};
