mod guards;
mod rows;
mod text;
