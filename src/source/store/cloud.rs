//! The three clouds, and how to log in to each.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cloud {
    Aws,
    Google,
    Azure,
}

impl Cloud {
    pub(super) fn how_to_log_in(self) -> &'static str {
        match self {
            Self::Aws => {
                "Set AWS_PROFILE (after `aws sso login`, if it uses SSO), or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; \
             they need s3:ListBucket and s3:GetObject"
            }
            Self::Google => {
                "Run `gcloud auth application-default login` or set GOOGLE_APPLICATION_CREDENTIALS; \
             the account needs the role Storage Object Viewer"
            }
            Self::Azure => {
                "Set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN, or AZURE_USE_AZURE_CLI=true after `az login`; \
             an identity needs the role Storage Blob Data Reader"
            }
        }
    }
}
