import { findProgram } from "./control-plane/programs.ts";

/** The path of a program that comes from one of Debian's packages. */
export function debianProgram(name: string, debianPackage = name): string {
  try {
    return findProgram(name);
  } catch {
    throw new Error(`${name} is not on PATH. Install it with \`apt-get install ${debianPackage}\`.`);
  }
}
