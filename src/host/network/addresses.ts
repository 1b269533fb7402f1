import { SocketAddress } from "node:net";
import { endianness } from "node:os";

/** An IPv4 or IPv6 address from its bytes. */
export function formatAddress(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join(".");
  const address = bytes.toString("hex").replace(/(.{4})(?!$)/g, "$1:");
  return new SocketAddress({ address, family: "ipv6" }).address;
}

/** Most tables in /proc/net print an address as 32-bit words in the processor's byte order. */
export function addressFromWords(digits: string): string {
  const bytes = Buffer.from(digits, "hex");
  return formatAddress(endianness() === "LE" ? bytes.swap32() : bytes);
}

export function endpoint(address: string, port: number): string {
  return address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`;
}

export function hex(digits = ""): number {
  return Number.parseInt(digits, 16);
}

/** One spelling for each address. An IPv4 address that IPv6 wraps is unwrapped. */
export function canonicalAddress(address: string): string {
  if (!address.includes(":")) return address;
  return new SocketAddress({ address, family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

export function isWildcard(address: string): boolean {
  return address === "0.0.0.0" || address === "::";
}
