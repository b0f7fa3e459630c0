"""upload.py s3|azure ENDPOINT FOLDER: copies a folder into a new bucket `logs`, with the cloud's own client."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Azurite's built-in account, which its manual publishes.
AZURITE = {
    "account_name": "devstoreaccount1",
    "account_key": "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==",
}


def upload(cloud: str, endpoint: str, folder: Path) -> None:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    if cloud == "azure":
        from azure.storage.blob import ContainerClient

        container = ContainerClient(f"{endpoint}/devstoreaccount1", "logs", AZURITE)
        container.create_container()
        for key, path in files.items():
            container.upload_blob(key, path.read_bytes())
        return
    import boto3

    s3 = boto3.client("s3", endpoint_url=endpoint)
    s3.create_bucket(Bucket="logs")
    # What Hadoop and the AWS console leave for a folder.
    s3.put_object(Bucket="logs", Key=next(iter(files)).split("/")[0] + "/")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: s3.put_object(Bucket="logs", Key=key, Body=files[key].read_bytes()), files))
    if os.environ.get("PUBLIC"):
        anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::logs/*"}
        s3.put_bucket_policy(Bucket="logs", Policy=json.dumps({"Version": "2012-10-17", "Statement": [anyone]}))


if __name__ == "__main__":
    upload(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
