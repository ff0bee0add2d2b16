/** Bad input from the user: a config, a kubeconfig or a dump. Commands print its message alone and exit with 2. */
export class InputError extends Error {}
