"""A Hugging Face hub on loopback, with one data set of two subsets."""

import hashlib
import io
import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

import pandas as pd

SET = "lab/glue"
SUBSETS = {"mnli": ["train", "validation_matched"], "rte": ["train", "test"]}


def files_of(commit, default):
    """Each table's premises say where it came from."""
    configs = [
        {
            "config_name": subset,
            "data_files": [{"split": split, "path": f"{subset}/{split}.parquet"} for split in splits],
            **({"default": True} if subset == default else {}),
        }
        for subset, splits in SUBSETS.items()
    ]
    files = {"README.md": f"---\n{json.dumps({'configs': configs})}\n---\n".encode()}
    for subset, splits in SUBSETS.items():
        for split in splits:
            table = pd.DataFrame({"premise": [f"{subset} {split} {commit[0]}"], "hypothesis": "B.", "label": "neutral"})
            table.to_parquet(file := io.BytesIO())
            files[f"{subset}/{split}.parquet"] = file.getvalue()
    return files


class Handler(BaseHTTPRequestHandler):
    """Its server has the latest `commit`, the `default` subset, and any `refusal`: a status and its headers."""

    def do_HEAD(self):
        status, headers, content = self._answer(unquote(urlsplit(self.path).path))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_POST(self):
        self._posted = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.do_GET()

    def log_message(self, *args):
        pass

    def _answer(self, path):
        if self.server.refusal:
            return *self.server.refusal, b""
        if SET not in path:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        _, action, revision, name = (path.partition(SET)[2].split("/", 3) + [""] * 3)[:4]
        commit = self.server.commit
        if revision not in ("", "main", commit):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files = files_of(commit, self.server.default)
        entries = [{"type": "file", "path": file, "size": len(files[file]), "oid": "0"} for file in files]
        entries += [{"type": "directory", "path": subset, "oid": "0"} for subset in SUBSETS]
        if action in ("", "revision"):
            return 200, {}, json.dumps({"id": SET, "sha": commit}).encode()
        if action == "tree":
            listed = [entry for entry in entries if entry["path"].rpartition("/")[0] == name]
            return 200, {}, json.dumps(listed).encode()
        if action == "paths-info":
            return 200, {}, json.dumps([entry for entry in entries if entry["path"] in self._posted]).encode()
        if name not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(files[name]).hexdigest()}, files[name]
