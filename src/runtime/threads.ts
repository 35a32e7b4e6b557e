/** A thread inherits Node's arguments, but those about a script on the command line would stop it from starting. */
export function threadArguments(): { execArgv?: string[] } {
  const isAboutScript = process.execArgv.some((argument) => /^(--input-type|--eval|--print|-[ep]+$)/.test(argument));
  return isAboutScript ? { execArgv: [] } : {};
}
