import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils";

/** A short, stable name for a value that is too long to save or to use in an object's name. */
export function digest(value: unknown, length = 16): string {
  return bytesToHex(sha256(utf8ToBytes(JSON.stringify(value)))).slice(0, length);
}
