//! The survey's file.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Params, Row, ToSql, TransactionBehavior,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::refusal::Refusal;

/// The version of the schema that this program writes, and the newest that it reads.
const VERSION: i32 = 1;
const APPLICATION: i32 = i32::from_be_bytes(*b"inst");
/// How long to wait for another program's change to end.
const PATIENCE: Duration = Duration::from_secs(120);

/// An open survey. Several programs may have one open at once.
pub struct Survey {
    db: Connection,
}

pub fn lock(survey: &Mutex<Survey>) -> MutexGuard<'_, Survey> {
    // A change that panicked was rolled back, so the survey is sound.
    survey.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Survey {
    /// Opens one that is there.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(
            path.is_file(),
            "there is no survey at {}; `instar identify --into` makes one",
            path.display()
        );
        Self::open_or_create(path)
    }

    /// Opens one, or makes an empty one.
    pub fn open_or_create(path: &Path) -> Result<Self> {
        let open = || {
            // An absolute path is never one of SQLite's special names, such as `:memory:`.
            let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
            let db = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
            db.busy_timeout(PATIENCE)?;
            db.set_prepared_statement_cache_capacity(64);
            db.pragma_update(None, "foreign_keys", true)?;
            let mut survey = Self { db };
            if is_empty(&survey.db)? {
                survey.change(create)?;
            }
            let [application, version] = ["application_id", "user_version"]
                .map(|name| survey.db.pragma_query_value(None, name, |row| row.get::<_, i32>(0)));
            ensure!(application? == APPLICATION, "it is a database, but not a survey");
            ensure!(version? <= VERSION, "it is from a newer instar: upgrade instar");
            Ok(survey)
        };
        open().with_context(|| format!("cannot open the survey {}", path.display()))
    }

    /// All of it reaches the disk before this returns, or none of it does.
    pub(crate) fn change<T>(&mut self, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let outcome = change(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }

    /// Reads one state of it, whose insects may not yet follow from its newest photos.
    pub(crate) fn peek<T>(&mut self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        read(&*self.db.transaction()?)
    }

    /// Reads one state of it, once its insects are up to date.
    pub(crate) fn read<T>(&mut self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.refresh()?;
        self.peek(read)
    }

    /// Works out the insects of the photos that are new or changed. Whatever reads them does this too.
    pub fn refresh(&mut self) -> Result<()> {
        let is_stale = self.db.first::<i64>("SELECT 1 FROM photos WHERE is_stale", [])?.is_some();
        if is_stale { self.change(crate::insects::refresh) } else { Ok(()) }
    }
}

fn is_empty(db: &Connection) -> Result<bool> {
    Ok(db.first::<i64>("SELECT 1 FROM sqlite_schema", [])?.is_none())
}

fn create(db: &Connection) -> Result<()> {
    // Another program may have been quicker.
    if is_empty(db)? {
        db.execute_batch(include_str!("schema.sql"))?;
        db.pragma_update(None, "application_id", APPLICATION)?;
        db.pragma_update(None, "user_version", VERSION)?;
    }
    Ok(())
}

/// Queries whose statements are prepared once.
pub trait Queries {
    fn run(&self, sql: &str, values: impl Params) -> Result<usize>;
    /// Each row as a tuple.
    fn rows<T>(&self, sql: &str, values: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>;
    /// The first column of the first row.
    fn first<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Option<T>>;

    /// The one row that a user asked for by its id.
    fn row<T>(&self, what: &'static str, sql: &str, values: impl Params) -> Result<T>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        Ok(self.rows(sql, values)?.pop().ok_or(Refusal::Missing(what))?)
    }

    /// The first column of each row.
    fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        Ok(self.rows(sql, values)?.into_iter().map(|(value,)| value).collect())
    }
}

impl Queries for Connection {
    fn run(&self, sql: &str, values: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(values)?)
    }

    fn rows<T>(&self, sql: &str, values: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        Ok(self
            .prepare_cached(sql)?
            .query_map(values, |row| T::try_from(row))?
            .collect::<Result<_, _>>()?)
    }

    fn first<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        Ok(self.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?)
    }
}

/// A value that a column holds as JSON.
#[derive(Clone, Debug)]
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .into_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// The present moment, for the record.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
