// All that is used of Oracle's SDK. Only `loadSdk` imports this file, so that other clouds' users never load it.
export { DefaultRequestSigner } from "oci-common/lib/signer.js";
export { Realm } from "oci-common/lib/realm.js";
export { Region } from "oci-common/lib/region.js";
