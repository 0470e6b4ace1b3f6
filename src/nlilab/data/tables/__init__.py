"""Every reader and writer of users' tables. A row becomes an example in these steps:

1. `given_table.open_table` takes a file, a DataFrame, a Dataset or a hub id, with a `reading.Reading` of the options.
2. The format's reader (`delimited`, `json_rows`, `parquet` or `workbooks`) yields the row as a `reading.Line`, once
   `headers` has found the header and `columns` which column is which.
3. `table_reader.gather` cleans its texts, names its label by `label_names`, and keeps it as an example or drops it.
4. `opened_table.with_record` adds the table's record, and the caveats on its dropped and repeated rows.

From there `audited_set` joins tables for an audit, `training_set` divides one for training, and `sets.evaluation_sets`
makes a test set of one. `rewriting` copies a table with some rows dropped or relabelled.
"""
